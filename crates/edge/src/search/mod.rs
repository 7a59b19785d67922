//! How a search runs beside the isolate's other requests.
//!
//! It takes the first [`room`] that is free, and a larger one if it outgrows that. The [`pacer`] makes it give way between
//! blocks, a large scan goes to a [`crew`] of [`scanner`]s, and [`follow`] tells the client how it is going.

mod crew;
mod follow;
mod jobs;
mod pacer;
mod room;
mod scanner;
mod status;

use std::rc::Rc;

use kerf_engine::SearchBody;
use worker::Env;
use worker::web_sys::Request;

use self::crew::Scanners;
pub use self::jobs::{Form, explain, fields};
use self::pacer::Pacer;
pub use self::room::Room;
use self::status::Status;
use crate::body::{Body, Framing, Socket};
use crate::error::ApiError;
use crate::host::WorkerHost;
use crate::memory::{Lane, PATIENCE, run_in_first, run_leased, running_lane};
use crate::reply::Reply;
use crate::repository::Searched;

/// A longer query is not tried in the light room, and so is never held while it waits for another.
const LIGHT_BODY_BYTES: u64 = 4 << 10;

/// `POST search` and `POST export`
pub async fn run(
    form: Form,
    request: Request,
    socket: Socket,
    framing: Framing,
    env: Env,
    searched: Searched,
) -> Result<Reply, ApiError> {
    let status = Rc::<Status>::default();
    let search = Rc::new(Search { form, env, searched, status: status.clone() });
    follow::follow(&request, form == Form::Rows, status, search.run(socket, framing)).await
}

struct Search {
    form: Form,
    env: Env,
    searched: Searched,
    status: Rc<Status>,
}

enum Attempt {
    Done(Reply),
    Outgrown(Room, Box<SearchBody>),
}

impl Search {
    async fn run(self: Rc<Self>, socket: Socket, framing: Framing) -> Result<Reply, ApiError> {
        let rooms = [Room::Usual, Room::Light].map(Room::wish);
        let rooms = &rooms[..if framing.max_decoded_bytes() <= LIGHT_BODY_BYTES { 2 } else { 1 }];
        let search = self.clone();
        // The body only under the lease: the buffers of a queue of waiting requests would not fit.
        let first = async move {
            let room = if running_lane() == Some(Lane::Light) { Room::Light } else { Room::Usual };
            search.attempt(room, Body::new(socket, framing).json().await?).await
        };
        let mut attempt = run_in_first(&WorkerHost, rooms, PATIENCE, first).await?;
        loop {
            attempt = match attempt {
                Attempt::Done(reply) => return Ok(reply),
                // The last lease has been given up by now, so two such searches cannot wait for each other.
                Attempt::Outgrown(larger, body) => {
                    let again = self.clone().attempt(larger, body);
                    run_leased(&WorkerHost, larger.lease_bytes(), again).await?
                }
            };
        }
    }

    async fn attempt(
        self: Rc<Self>,
        room: Room,
        body: Box<SearchBody>,
    ) -> Result<Attempt, ApiError> {
        let pacer = Pacer::new(room.most_work(), &self.status);
        let scanners = Scanners::new(&self.env, &pacer);
        let scope = self.searched.scope().with_watcher(&pacer);
        let scope = match room {
            Room::Light => scope.on_trial(room.credit_bytes()),
            Room::Usual => scope.with_crew(&scanners),
            // It leaves no memory to merge their states in.
            Room::Large => scope,
        };
        let progress = |done, total| self.status.report(done, total);
        // Boxed, so that a request that is still waiting for its lease holds no room for their state.
        let reply = match self.form {
            Form::Rows => Box::pin(jobs::search(scope, (*body).clone(), room, &progress)).await,
            Form::Raw => Box::pin(jobs::export(scope, (*body).clone(), room)).await,
        };
        match reply.as_ref().err().and_then(|error| room.after(error)) {
            Some(larger) => Ok(Attempt::Outgrown(larger, body)),
            None => reply.map(Attempt::Done),
        }
    }
}
