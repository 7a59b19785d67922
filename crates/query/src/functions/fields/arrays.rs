//! `split`, `concatArray` and `array:length`

use std::collections::BTreeMap;
use std::sync::Arc;

use kerf_segment::{Mask, SortSmall, Strings};

use super::{Arguments, Build, Function};
use crate::batch::{Batch, Coded, Column, FIELD_BYTES, Kind, MISSING, Vector, both, is_intrinsic};
use crate::compile::Scope;
use crate::error::Checked;
use crate::run::RunError;
use crate::syntax::Spanned;
use crate::transform::arithmetic::integer;
use crate::transform::{Expression, Transform};

pub(super) const SPLIT: Function = Function {
    name: "split",
    help: "makes an event for each element of an array: `a[i].x` becomes `a.x`, and `_index` is i",
    example: "split(tags) | groupBy(tags)",
    parameters: &["field=_events", "strip=false"],
    build: Build::Transform(split),
};

pub(super) const CONCAT_ARRAY: Function = Function {
    name: "concatArray",
    help: "joins the elements of an array, up to its first gap",
    example: "concatArray(tags, separator=\", \")",
    parameters: &["field!", "separator", "prefix", "suffix", "from=0", "to", "as=_concatArray"],
    build: Build::Transform(concat),
};

pub(super) const LENGTH: Function = Function {
    name: "array:length",
    help: "counts the elements of an array, up to its first gap",
    example: "array:length(\"tags[]\")",
    parameters: &["array!", "as=_length"],
    build: Build::Value(|arguments, scope| {
        let array = scope.array(&arguments.text("array")?.node);
        Ok(Expression::new(Kind::Number, move |batch, rows| {
            let mut lengths = vec![0; rows.count()];
            for (reaching, _) in batch.elements(&array, rows)? {
                rows.compress(&reaching).iter().for_each(|at| lengths[at] += 1);
            }
            Ok(Vector::integers(rows.clone(), lengths))
        }))
    }),
};

/// A field that lies under an array's element.
struct Member {
    index: u32,
    name: Arc<str>,
    new_name: String,
}

fn member(name: Arc<str>, array: &str, strips: bool) -> Option<Member> {
    let (index, rest) = name.strip_prefix(array)?.strip_prefix('[')?.split_once(']')?;
    let stripped = rest.strip_prefix('.').filter(|_| strips).map(String::from);
    let new_name = stripped.unwrap_or_else(|| format!("{array}{rest}"));
    Some(Member { index: index.parse().ok()?, new_name, name })
}

fn split(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let (array, strips) = (scope.array(&arguments.text("field")?.node), arguments.flag("strip")?);
    // Only a whole block tells which fields lie under an array, unless an earlier step made it.
    let is_made = scope.fields.has_made(&format!("{array}["));
    scope.demand(|demand| demand.whole_blocks |= !is_made);
    scope.fields.open(if strips { "" } else { &array });
    let index =
        scope.set(&Spanned { node: "_index".into(), span: arguments.span }, Kind::Number)?;
    Ok(Transform::new(move |batch: &mut Batch, rows| {
        let names = if is_made { batch.set_names() } else { batch.names(&rows)? };
        let mut members: Vec<_> =
            names.into_iter().filter_map(|name| member(name, &array, strips)).collect();
        members.sort_small(|member| member.index);
        split_rows(batch, &rows, &members, &index)
    }))
}

/// Makes a row for each element that one of `rows` has, and one for a row that has none.
fn split_rows(
    batch: &mut Batch,
    rows: &Mask,
    members: &[Member],
    index: &Column,
) -> Result<Mask, RunError> {
    // Each is an index, the rows that have that element, and its members with their values.
    let mut elements = Vec::new();
    let mut counts = vec![0; rows.len()];
    for members in members.chunk_by(|a, b| a.index == b.index) {
        let (mut holders, mut values) = (Mask::none(rows.len()), Vec::new());
        for member in members {
            let vector = batch.named(&member.name, rows)?;
            holders.or(&both(rows, vector.present()));
            if batch.demand.wants(&member.new_name) && !is_intrinsic(&member.new_name) {
                batch.charge(vector.heap_bytes())?;
                values.push((&member.new_name, vector));
            }
            batch.remove(&member.name)?;
        }
        batch.charge(rows.len() as u64 / 8)?;
        holders.iter().for_each(|row| counts[row] += 1);
        elements.push((members[0].index, holders, values));
    }
    let count: usize = rows.iter().map(|row| counts[row].max(1)).sum();
    batch.charge(24 * count as u64)?;
    // For each row, the first row made of it that has no element yet.
    let (mut picks, mut nexts) = (Vec::with_capacity(count), vec![0; rows.len()]);
    for row in rows.iter() {
        nexts[row] = picks.len();
        picks.resize(picks.len() + counts[row].max(1), row as u32);
    }
    let (mut indexes, mut fields) = (vec![MISSING; count], BTreeMap::new());
    for (at, holders, values) in elements {
        for (name, vector) in values {
            let (own, coded) = vector.texts(&holders)?;
            let is_new = !fields.contains_key(name);
            batch.charge(if is_new { FIELD_BYTES + 4 * count as u64 } else { 0 })?;
            batch.charge((coded.entries.byte_len() + 8 * coded.entries.len()) as u64)?;
            let (codes, entries) =
                fields.entry(name).or_insert_with(|| (vec![MISSING; count], Strings::new()));
            let first = entries.len() as u32;
            own.each_with(&coded.codes, |row, code| codes[nexts[row]] = first + code);
            entries.push_all(&coded.entries);
        }
        holders.iter().for_each(|row| {
            indexes[nexts[row]] = at;
            nexts[row] += 1;
        });
    }
    let made = Mask::all(count);
    batch.gather(picks, &made)?;
    if batch.demand.wants(&index.name) {
        let numbers = indexes.iter().map(|&at| (at != MISSING).then(|| integer(at.into())));
        batch.assign(index, Vector::of_numbers(&made, numbers), &made)?;
    }
    for (name, (codes, entries)) in fields {
        let vector = Vector::of_codes(&made, Coded { codes, entries: entries.into() });
        batch.assign(&Column::text(name), vector, &made)?;
    }
    Ok(made)
}

fn concat(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let array = scope.array(&arguments.text("field")?.node);
    let separator = arguments.string("separator")?;
    let (prefix, suffix) = (arguments.string("prefix")?, arguments.string("suffix")?);
    let from = arguments.count("from", 0..=i32::MAX as usize)?;
    let end =
        arguments.optional_count("to", 0..=i32::MAX as usize)?.map_or(usize::MAX, |to| to + 1);
    let joined = Expression::new(Kind::Text, move |batch, rows| {
        let mut elements = batch.elements(&array, rows)?;
        let Some((holders, _)) = elements.first().cloned() else {
            return Ok(Vector::none(rows.len()));
        };
        elements.truncate(end);
        // Each element's texts, and how many of them have been taken.
        let (mut columns, mut lengths) = (Vec::new(), vec![0; holders.count()]);
        batch.charge((prefix.len() + suffix.len()) as u64 * lengths.len() as u64)?;
        for (reaching, vector) in elements.iter().skip(from) {
            let coded = vector.coded(reaching)?;
            let bytes =
                |&code: &u32| (coded.entries.get(code as usize).len() + separator.len()) as u64;
            batch.charge(coded.codes.iter().map(bytes).sum())?;
            holders.compress(reaching).iter().for_each(|at| lengths[at] += 1);
            columns.push((coded, 0));
        }
        let mut texts = Strings::new();
        for length in lengths {
            texts.push_with(|out| {
                prefix.bytes().for_each(|byte| out.push(byte));
                for (at, (coded, taken)) in columns[..length].iter_mut().enumerate() {
                    if at > 0 {
                        separator.bytes().for_each(|byte| out.push(byte));
                    }
                    coded.entries.write(coded.codes[*taken] as usize, out);
                    *taken += 1;
                }
                suffix.bytes().for_each(|byte| out.push(byte));
            });
        }
        Ok(Vector::of_each(holders, texts))
    });
    joined.assigned_to(&arguments.target_name()?, scope)
}
