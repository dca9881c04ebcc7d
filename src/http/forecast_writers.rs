//! Forecasts as JSON, CSV, Parquet and Arrow.

use axum::response::Response;
use foldhash::HashMap;
use serde_json::Value;

use super::{accept::AnswerFormat, reply::JSON, spool::Spool, writers::described};
use crate::{
    compute::Context,
    model::{
        class_name,
        forecast::{ForecastPoint, Listing, Names},
        numbered_apart, write_list,
    },
    problem::{Problem, Result},
    store::LoadedModel,
    table::{Cell, CsvWriter, FieldType, Limits, TypedFormat, TypedWriter},
};

pub(super) fn reply(
    (loaded, listing): (&LoadedModel, &Listing<'_>),
    format: AnswerFormat,
    limits: &Limits,
    context: &Context,
) -> Result<Response> {
    let (names, mut out) = (loaded.model.forecasting()?.names, Spool::new(limits));
    let media_type = match format {
        AnswerFormat::Csv => {
            write_csv(listing, names, &mut out, context).map(|()| "text/csv; charset=utf-8")
        }
        AnswerFormat::Typed(format) => {
            write_typed(listing, (names, format), &mut out, context).map(|()| format.media_type())
        }
        _ => {
            return write_json((loaded, listing), names, &mut out, context)
                .and_then(|()| out.into_response(JSON));
        }
    }?;
    Ok(described(out.into_response(media_type)?, loaded, &listing.warnings))
}

fn write_json(
    (loaded, listing): (&LoadedModel, &Listing<'_>),
    names: Names<'_>,
    out: &mut Spool<'_>,
    context: &Context,
) -> Result<()> {
    let opening = format!(
        "{{\"model\":{},\"version\":{},\"forecasts\":[",
        Value::from(&*loaded.name),
        loaded.version
    );
    out.section(0)?.extend(opening.as_bytes());
    let (mut times, mut separator) = (HashMap::default(), "");
    listing.for_each_batch(context, |batch| {
        for (one, points) in batch {
            let (out, series) = (
                out.section(0)?,
                format!("{{\"series\":{},\"time\":", Value::from(names.series(&one.key))),
            );
            for &ForecastPoint { period, prediction, interval } in points {
                let time: &String =
                    times.entry(period).or_insert_with(|| names.time(period).to_string());
                [std::mem::replace(&mut separator, ","), &series, time, ",\"prediction\":"]
                    .iter()
                    .for_each(|part| out.extend(part.as_bytes()));
                write_list(out, &[prediction]);
                if let Some(ends) = interval {
                    out.extend(b",\"interval\":[");
                    write_list(out, &ends);
                    out.push(b']');
                }
                out.push(b'}');
            }
        }
        Ok(())
    })?;
    let end = out.section(0)?;
    end.push(b']');
    if !listing.warnings.is_empty() {
        end.extend(b",\"warnings\":");
        serde_json::to_writer(&mut *end, &listing.warnings).map_err(Problem::internal)?;
    }
    end.push(b'}');
    Ok(())
}

/// The series columns and the time under their own names, and then the answer.
fn headings(listing: &Listing<'_>, names: Names<'_>) -> Vec<String> {
    let own = names.inputs[..=names.numbered.len()].iter().map(|input| input.name.clone());
    let answers = ["prediction", "interval_low", "interval_high"].map(str::to_owned);
    numbered_apart(
        own.collect(),
        answers.into_iter().take(if listing.level.is_some() { 3 } else { 1 }),
    )
}

fn cells(key: &[String], time: Cell<'_>, point: &ForecastPoint, put: &mut dyn FnMut(Cell<'_>)) {
    key.iter().for_each(|level| put(if level.is_empty() { Cell::Gap } else { Cell::Text(level) }));
    put(time);
    [point.prediction]
        .into_iter()
        .chain(point.interval.into_iter().flatten())
        .for_each(|number| put(Cell::Number(number)));
}

fn write_csv(
    listing: &Listing<'_>,
    names: Names<'_>,
    out: &mut Spool<'_>,
    context: &Context,
) -> Result<()> {
    let (mut csv, mut times) = (CsvWriter::default(), HashMap::default());
    headings(listing, names).iter().for_each(|name| csv.cell(Cell::Text(name)));
    csv.end_row();
    listing.for_each_batch(context, |batch| {
        for (one, points) in batch {
            for point in points {
                let time = times
                    .entry(point.period)
                    .or_insert_with(|| class_name(&names.time(point.period)).into_owned());
                cells(&one.key, Cell::Text(time), point, &mut |cell| csv.cell(cell));
                csv.end_row();
            }
            out.section(0)?.append(&mut csv.take());
        }
        Ok(())
    })
}

/// Times are as the column's clock shows them.
fn write_typed(
    listing: &Listing<'_>,
    (names, format): (Names<'_>, TypedFormat),
    out: &mut Spool<'_>,
    context: &Context,
) -> Result<()> {
    let (headings, has_dates) = (headings(listing, names), names.calendar.has_dates());
    let of_series = (0..names.numbered.len()).map(|at| {
        let is_whole = names.numbered[at]
            && listing
                .series
                .iter()
                .all(|one| one.key[at].is_empty() || one.key[at].parse::<i64>().is_ok());
        if is_whole { FieldType::Integer } else { FieldType::Text }
    });
    let mut kinds = Vec::from_iter(of_series.chain([if has_dates {
        FieldType::Time(None)
    } else {
        FieldType::Integer
    }]));
    kinds.resize(headings.len(), FieldType::Float);
    let mut writer = TypedWriter::new(format, headings, kinds)?;
    listing.for_each_batch(context, |batch| {
        let rows = Vec::from_iter(
            batch.iter().flat_map(|(one, points)| points.iter().map(|point| (&one.key, point))),
        );
        let of_row = |row: usize, put: &mut dyn FnMut(Cell<'_>)| {
            let (key, point) = rows[row];
            let label = names.calendar.label(point.period);
            cells(key, if has_dates { Cell::Time(label) } else { Cell::Number(label) }, point, put);
        };
        writer.add(rows.len(), of_row, out.section(0)?)
    })?;
    out.section(0)?.append(&mut writer.finish()?);
    Ok(())
}
