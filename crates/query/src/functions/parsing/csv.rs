//! `parseCsv`

use csv_core::{ReadFieldResult, ReaderBuilder};

use super::{Arguments, Build, Function};
use crate::batch::Kind;
use crate::compile::Scope;
use crate::error::Checked;
use crate::functions::arguments::expected;
use crate::functions::bytes::each_place;
use crate::transform::{Cases, Sink, Transform};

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

/// Whether the cells are just what lies between the delimiters.
fn is_plain(line: &[u8]) -> bool {
    let has_byte_order_mark = line.starts_with("\u{feff}".as_bytes());
    !line.is_empty() && !has_byte_order_mark && memchr::memchr3(b'"', b'\n', b'\r', line).is_none()
}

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
            let put = |sink: &mut Sink, slot, value: &[u8]| {
                if slot < outputs.len() && !(excludes_empty && value.is_empty()) {
                    sink.put(slot, value);
                }
            };
            if !trims && is_plain(rest) {
                let (mut slot, mut start) = (0, 0);
                each_place(delimiter, rest, |at| {
                    put(sink, slot, &rest[start..at]);
                    (slot, start) = (slot + 1, at + 1);
                });
                return put(sink, slot, &rest[start..]);
            }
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
                put(sink, slot, if trims { cell[..length].trim_ascii() } else { &cell[..length] });
                if record_end {
                    break;
                }
            }
        })
    }))
}
