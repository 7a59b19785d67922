//! Who holds memory, who waits for it, and who goes next.

/// Names one claim.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

struct Claim<T> {
    ticket: Ticket,
    bytes: u64,
    granted: bool,
    renewed_at: i64,
    owner: T,
}

/// Claims on a budget, in order of arrival.
pub struct Ledger<T> {
    budget_bytes: u64,
    claims: Vec<Claim<T>>,
    tickets_issued: u64,
}

impl<T> Ledger<T> {
    /// A ledger with no claims.
    pub const fn new(budget_bytes: u64) -> Self {
        Self { budget_bytes, claims: Vec::new(), tickets_issued: 0 }
    }

    /// Joins the queue.
    pub fn enqueue(&mut self, bytes: u64, now: i64, owner: T) -> Ticket {
        self.tickets_issued += 1;
        let ticket = Ticket(self.tickets_issued);
        self.claims.push(Claim { ticket, bytes, granted: false, renewed_at: now, owner });
        ticket
    }

    /// Grants the claim if it fits, or fails with the number of claims that wait ahead of it.
    ///
    /// A claim may pass a waiting one only if that would still fit once the claims older than it
    /// have ended. So a search need not queue behind a blocked upload, yet nothing starves.
    pub fn try_grant(&mut self, ticket: Ticket) -> Result<(), usize> {
        let position = self.position(ticket).ok_or(self.claims.len())?;
        let Claim { bytes, granted, .. } = self.claims[position];
        if granted || bytes == 0 {
            self.claims[position].granted = true;
            return Ok(());
        }
        let mut fits = bytes <= self.free_bytes();
        let mut younger_bytes = bytes;
        let mut waiting_ahead = 0;
        for (index, claim) in self.claims.iter().enumerate().rev() {
            if claim.granted {
                younger_bytes += claim.bytes;
            } else if index < position {
                waiting_ahead += 1;
                fits &= claim.bytes + younger_bytes <= self.budget_bytes;
            }
        }
        self.claims[position].granted = fits;
        if fits { Ok(()) } else { Err(waiting_ahead) }
    }

    /// Changes a claim's size. If it grows, it must be granted again, from the back of the queue.
    pub fn resize(&mut self, ticket: Ticket, bytes: u64) {
        let Some(position) = self.position(ticket) else { return };
        if std::mem::replace(&mut self.claims[position].bytes, bytes) < bytes {
            self.claims[position].granted = false;
            self.claims[position..].rotate_left(1);
        }
    }

    /// Records a sign of life.
    pub fn renew(&mut self, ticket: Ticket, now: i64) {
        if let Some(position) = self.position(ticket) {
            self.claims[position].renewed_at = now;
        }
    }

    /// Ends a claim, if it has not lapsed already.
    pub fn remove(&mut self, ticket: Ticket) {
        self.claims.retain(|claim| claim.ticket != ticket);
    }

    /// Ends the oldest claim that has shown no life since `time`, and gives its owner. One of no bytes
    /// may be waiting its turn at a Digest, and frees nothing, so it is given until `empty_time`.
    pub fn remove_idle_since(&mut self, time: i64, empty_time: i64) -> Option<T> {
        let position = self.claims.iter().position(|claim| {
            claim.renewed_at < if claim.bytes == 0 { empty_time } else { time }
        })?;
        Some(self.claims.remove(position).owner)
    }

    /// What no granted claim holds.
    pub fn free_bytes(&self) -> u64 {
        self.budget_bytes
            - self.claims.iter().filter(|claim| claim.granted).map(|claim| claim.bytes).sum::<u64>()
    }

    fn position(&self, ticket: Ticket) -> Option<usize> {
        self.claims.iter().position(|claim| claim.ticket == ticket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_claims_pass_a_large_one_without_starving_it() {
        let mut ledger = Ledger::new(100);
        let [first, large, small, another] =
            [60, 70, 30, 10].map(|bytes| ledger.enqueue(bytes, 0, ()));
        assert_eq!(ledger.try_grant(first), Ok(()));
        assert_eq!(ledger.try_grant(large), Err(0));
        assert_eq!(ledger.try_grant(small), Ok(()));
        // It would fit now, but then `large` would not when `first` ends.
        assert_eq!(ledger.try_grant(another), Err(1));
        ledger.remove(first);
        assert_eq!(ledger.try_grant(another), Err(1));
        assert_eq!(ledger.try_grant(large), Ok(()));
        assert_eq!(ledger.free_bytes(), 0);
    }

    #[test]
    fn a_claim_that_grows_holds_nothing_while_it_waits() {
        let mut ledger = Ledger::new(100);
        let [first, second] = [40, 40].map(|bytes| ledger.enqueue(bytes, 0, ()));
        assert_eq!((ledger.try_grant(first), ledger.try_grant(second)), (Ok(()), Ok(())));
        ledger.resize(first, 90);
        assert_eq!(ledger.try_grant(first), Err(0));
        ledger.resize(second, 90);
        assert_eq!((ledger.try_grant(second), ledger.try_grant(first)), (Err(1), Ok(())));

        let digest = ledger.enqueue(0, 0, ());
        assert_eq!(ledger.try_grant(digest), Ok(()));
        ledger.resize(first, 10);
        assert_eq!((ledger.try_grant(first), ledger.try_grant(second)), (Ok(()), Ok(())));
    }

    #[test]
    fn only_claims_that_are_not_renewed_lapse() {
        let mut ledger = Ledger::new(100);
        let [busy, idle] = ["busy", "idle"].map(|owner| ledger.enqueue(50, 0, owner));
        assert_eq!((ledger.try_grant(busy), ledger.try_grant(idle)), (Ok(()), Ok(())));
        ledger.enqueue(0, 0, "waiting at a Digest");
        ledger.renew(busy, 20);
        assert_eq!(ledger.remove_idle_since(10, 0), Some("idle"));
        assert_eq!(ledger.remove_idle_since(10, 0), None);
        assert_eq!(ledger.free_bytes(), 50);
    }
}
