//! `split`, `concatArray` and `array:length`

use std::sync::Arc;

use super::{Arguments, Build, Function};
use crate::batch::{Batch, Kind, Vector};
use crate::compile::Scope;
use crate::error::Checked;
use crate::syntax::Spanned;
use crate::transform::{Cases, Expression, Transform};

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
        [scope.set(&Spanned { node: "_index".into(), span: arguments.span }, Kind::Number)?];
    Ok(Transform::new(move |batch: &mut Batch, rows| {
        let names = if is_made { batch.set_names() } else { batch.names(&rows)? };
        let mut members: Vec<_> =
            names.into_iter().filter_map(|name| member(name, &array, strips)).collect();
        members.sort_by_key(|member| member.index);
        let vectors = members.iter().map(|member| batch.named(&member.name, &rows));
        let cases = Cases::of(batch, &vectors.collect::<Result<Vec<_>, _>>()?, rows)?;
        members.iter().try_for_each(|member| batch.remove(&member.name))?;
        cases.derive(batch, &index, |values, sink| {
            let mut current = None;
            for (member, value) in members.iter().zip(values) {
                let Some(value) = value else { continue };
                if current != Some(member.index) {
                    if current.replace(member.index).is_some() {
                        sink.next_row();
                    }
                    sink.put_integer(0, member.index.into());
                }
                sink.put_named(&member.new_name, value);
            }
        })
    }))
}

fn concat(arguments: &Arguments, scope: &mut Scope) -> Checked<Transform> {
    let array = scope.array(&arguments.text("field")?.node);
    let separator = arguments.string("separator")?;
    let (prefix, suffix) = (arguments.string("prefix")?, arguments.string("suffix")?);
    let from = arguments.count("from", 0..=i32::MAX as usize)?;
    let end =
        arguments.optional_count("to", 0..=i32::MAX as usize)?.map_or(usize::MAX, |to| to + 1);
    let output = arguments.target(Kind::Text, scope)?;
    Ok(Transform::new(move |batch, rows| {
        let elements: Vec<_> = batch
            .elements(&array, &rows)?
            .into_iter()
            .take(end)
            .map(|(_, vector)| vector)
            .collect();
        Cases::of(batch, &elements, rows)?.derive(batch, &output, |values, sink| {
            if !sink.can_join(values, separator.len()) {
                return;
            }
            sink.write(0, |out| {
                values.first()?.as_ref()?;
                out.extend(prefix.bytes());
                for (at, value) in values.iter().map_while(|value| *value).skip(from).enumerate() {
                    out.extend_from_slice(if at > 0 { separator.as_bytes() } else { b"" });
                    out.extend_from_slice(value);
                }
                out.extend(suffix.bytes());
                Some(())
            });
        })
    }))
}
