//! `cidr`, and the subnets that `match` also uses.

use std::collections::BTreeSet;
use std::net::IpAddr;

use foldhash::fast::FixedState;
use hashbrown::HashMap;
use ipnet::IpNet;

use super::{Arguments, Build, Function};
use crate::compile::Scope;
use crate::error::Checked;
use crate::filter::{Filter, Matcher, Test};
use crate::functions::arguments::expected;
use crate::functions::tables;
use crate::lookup::Lookup;
use crate::syntax::Text;

pub(super) const CIDR: Function = Function {
    name: "cidr",
    help: "keeps the events whose field is an IP address in one of some subnets, listed or from a table",
    example: "cidr(client, subnet=[\"10.0.0.0/8\", \"fc00::/7\"])",
    parameters: &["field!", "subnet", "file", "column", "negate=false"],
    build: Build::Filter(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Filter> {
    let mut subnets = Subnets::default();
    for text in arguments.texts("subnet")? {
        subnets
            .add(text.node.as_bytes(), 0)
            .ok_or_else(|| expected("a subnet such as 10.0.0.0/8", &text))?;
    }
    if let Some(file) = arguments.optional_text("file")? {
        let column = arguments.text("column")?;
        if let Some(table) = tables::find(&file, scope)? {
            subnets =
                Subnets::of_column(subnets, &table, tables::position(&table, &column)?, &file)?;
        }
    } else if arguments.given("subnet").is_none() {
        return Err(arguments.lacks("subnet"));
    }
    let test = Test::Match(Matcher::custom(move |text| subnets.around(text).next().is_some()));
    let filter = Filter::Field(scope.mention(&arguments.text("field")?.node), test);
    Ok(if arguments.flag("negate")? { Filter::Not(Box::new(filter)) } else { filter })
}

/// Numbered subnets. Finding those around an address takes one look-up for each length of prefix.
#[derive(Default)]
pub(crate) struct Subnets {
    numbers: HashMap<IpNet, Vec<u32>, FixedState>,
    lengths: BTreeSet<u8>,
}

impl Subnets {
    /// With those in a table's column, each numbered by its row.
    pub fn of_column(mut self, table: &Lookup, column: usize, file: &Text) -> Checked<Subnets> {
        for row in 0..table.row_count() {
            let text = table.cell(row, column).unwrap_or_default();
            if !text.is_empty() && self.add(text, row as u32).is_none() {
                let text = String::from_utf8_lossy(text);
                return Err(file
                    .span
                    .mistake(format!("row {} of this table has `{text}` for a subnet", row + 1)));
            }
        }
        Ok(self)
    }

    fn add(&mut self, text: &[u8], number: u32) -> Option<()> {
        let text = str::from_utf8(text).ok()?.trim();
        let subnet =
            text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))?.trunc();
        self.lengths.insert(subnet.prefix_len());
        self.numbers.entry(subnet).or_default().push(number);
        Some(())
    }

    /// The subnets that hold an address, narrowest first, and of equal ones the last first.
    pub fn around(&self, text: &[u8]) -> impl Iterator<Item = u32> {
        let address = str::from_utf8(text).ok().and_then(|text| text.parse::<IpAddr>().ok());
        let with_length = move |&length: &u8| {
            self.numbers.get(&IpNet::new(address?.to_canonical(), length).ok()?.trunc())
        };
        self.lengths
            .iter()
            .rev()
            .filter_map(with_length)
            .flat_map(|numbers| numbers.iter().rev().copied())
    }
}
