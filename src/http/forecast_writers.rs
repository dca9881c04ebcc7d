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
        write_list,
    },
    problem::{Problem, Result},
    store::LoadedModel,
    table::{Cell, CsvWriter, Limits},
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
            let put = |mut bytes: Vec<u8>| out.section(0).map(|out| out.append(&mut bytes));
            listing.write_typed((names, format), context, put).map(|()| format.media_type())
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

fn write_csv(
    listing: &Listing<'_>,
    names: Names<'_>,
    out: &mut Spool<'_>,
    context: &Context,
) -> Result<()> {
    let (mut csv, mut times) = (CsvWriter::default(), HashMap::default());
    listing.headings(names).iter().for_each(|name| csv.cell(Cell::Text(name)));
    csv.end_row();
    listing.for_each_batch(context, |batch| {
        for (one, points) in batch {
            for point in points {
                let time = times
                    .entry(point.period)
                    .or_insert_with(|| class_name(&names.time(point.period)).into_owned());
                point.cells(&one.key, Cell::Text(time), &mut |cell| csv.cell(cell));
                csv.end_row();
            }
            out.section(0)?.append(&mut csv.take());
        }
        Ok(())
    })
}
