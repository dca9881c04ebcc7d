//! Choosing an answer's format by `Accept`, as RFC 9110 describes in its section 12.5.1.

use std::cmp::Reverse;

use axum::http::{HeaderMap, header};

use crate::table::TypedFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AnswerFormat {
    Json,
    Csv,
    Wav,
    Typed(TypedFormat),
}

const TYPED: [TypedFormat; 3] =
    [TypedFormat::Parquet, TypedFormat::ArrowFile, TypedFormat::ArrowStream];

impl AnswerFormat {
    /// The acceptable formats, the best first. Between equal weights, one that is named beats one
    /// under a wildcard, and then the earlier in the header wins.
    pub fn accepted(headers: &HeaderMap) -> Vec<Self> {
        let lines = headers.get_all(header::ACCEPT).iter().filter_map(|line| line.to_str().ok());
        let ranges: Vec<String> =
            lines.flat_map(|line| line.split(',')).map(str::to_ascii_lowercase).collect();
        let mut ranked = Vec::new();
        for format in [Self::Json, Self::Csv, Self::Wav].into_iter().chain(TYPED.map(Self::Typed)) {
            let matches = ranges.iter().enumerate().filter_map(|(position, range)| {
                let mut parts = range.split(';').map(str::trim);
                let precision = format.precision_of(parts.next()?)?;
                let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok());
                Some((
                    precision,
                    Reverse(position),
                    (1000.0 * weight.unwrap_or(1.0)).round() as u16,
                ))
            });
            // The most precise range gives the weight, so `text/csv;q=0` is an exception to `*/*`.
            if let Some((precision, position, weight @ 1..)) = matches.max() {
                ranked.push((Reverse((weight, precision, position)), format));
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, format)| format).collect()
    }

    /// How precisely a media range names this format, if it covers it.
    fn precision_of(self, range: &str) -> Option<u8> {
        let (kind, subtypes): (_, &[_]) = match self {
            Self::Json => ("application", &["json"]),
            Self::Csv => ("text", &["csv"]),
            Self::Wav => ("audio", &["wav", "x-wav", "wave", "vnd.wave"]),
            Self::Typed(TypedFormat::Parquet) => {
                ("application", &["vnd.apache.parquet", "x-parquet"])
            }
            Self::Typed(TypedFormat::ArrowFile) => ("application", &["vnd.apache.arrow.file"]),
            Self::Typed(TypedFormat::ArrowStream) => ("application", &["vnd.apache.arrow.stream"]),
        };
        match range.split_once('/')? {
            // A client that can read these names them.
            (_, "*") if matches!(self, Self::Typed(_)) => None,
            ("*", "*") => Some(0),
            (given, "*") => (given == kind).then_some(1),
            (given, subtype) => (given == kind && subtypes.contains(&subtype)).then_some(2),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{AnswerFormat::*, *};

    #[test]
    fn ranks_the_formats_by_weight_precision_and_order() {
        for (lines, expected) in [
            (&["*/*"][..], &[Json, Csv, Wav][..]),
            (&["Text/CSV; charset=utf-8, */*"], &[Csv, Json, Wav]),
            (&["*/*, text/csv"], &[Csv, Json, Wav]),
            (&["text/csv;q=0.5, application/json"], &[Json, Csv]),
            (&["text/csv;q=0.5, */*"], &[Json, Wav, Csv]),
            (&["text/*"], &[Csv]),
            (&["application/json;q=0, */*;q=0.1"], &[Csv, Wav]),
            (&["text/*, text/csv;Q=0", "audio/*;q=0.001"], &[Wav]),
            (&["audio/wav, text/csv"], &[Wav, Csv]),
            (&["text/csv;q=0, text/html"], &[]),
            (&["application/*, application/x-parquet"], &[Typed(TypedFormat::Parquet), Json]),
        ] {
            let headers = lines.iter().map(|line| (header::ACCEPT, line.parse().unwrap()));
            assert_eq!(AnswerFormat::accepted(&headers.collect()), expected, "{lines:?}");
        }
    }
}
