//! `parseCsv`

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::{Arguments, Build, Function};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::transform::{Cases, Transform};

pub(super) const PARSE_CSV: Function = Function {
    name: "parseCsv",
    help: "sets a field for each column of a line of CSV",
    example: "parseCsv(client, columns=[a, b, c, d], delimiter=\".\")",
    parameters: &[
        "field=@rawstring",
        "columns!",
        "delimiter=,",
        "trim=false",
        "excludeEmpty=false",
    ],
    build: Build::Transform(build),
};

fn build(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let delimiter = arguments.text("delimiter")?;
    let &[delimiter] = delimiter.node.as_bytes() else {
        return Err(expected("one ASCII character", &delimiter));
    };
    let (trims, excludes_empty) = (arguments.flag("trim")?, arguments.flag("excludeEmpty")?);
    let input = [arguments.column("field", scope)?];
    let outputs = arguments
        .texts("columns")?
        .iter()
        .map(|name| scope.set(name, Kind::Text))
        .collect::<Checked<Vec<_>>>()?;
    Ok(Transform::new(move |batch, rows| {
        let (mut reader, mut cell) =
            (ReaderBuilder::new().delimiter(delimiter).build(), Vec::new());
        Cases::read(batch, &input, rows)?.derive(batch, &outputs, |values, sink| {
            let mut rest = values[0].unwrap_or_default();
            reader.reset();
            cell.resize(cell.len().max(rest.len() + 1), 0);
            for slot in 0..outputs.len() {
                if trims {
                    // A quote opens a cell only at its very start.
                    rest = &rest[rest
                        .iter()
                        .take_while(|&&byte| byte == b' ' && byte != delimiter)
                        .count()..];
                }
                let (mut outcome, read, length) = reader.read_field(rest, &mut cell);
                rest = &rest[read..];
                if outcome == ReadFieldResult::InputEmpty {
                    outcome = reader.read_field(&[], &mut cell[length..]).0;
                }
                let ReadFieldResult::Field { record_end } = outcome else { break };
                let value = if trims { cell[..length].trim_ascii() } else { &cell[..length] };
                if !(excludes_empty && value.is_empty()) {
                    sink.put(slot, value);
                }
                if record_end {
                    break;
                }
            }
        })
    }))
}
