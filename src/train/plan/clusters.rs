//! A clustering's `search`. It has no held-out score, so the fit itself chooses among values of `k`.

use serde_json::{Map, Value};

use super::Candidate;
use crate::{
    problem::{Code, Problem, Result},
    train::request::Request,
};

/// The one candidate of a request that has a `search`.
pub(super) fn candidate(request: &Request, rows: usize) -> Result<Candidate> {
    let mut label = Map::new();
    for (name, values) in request.search.iter().flatten() {
        if name != "k" {
            let detail = "A clustering has no target to score settings by, so `search` takes \
                          only `k`.";
            return Err(Problem::new(Code::InvalidField, detail).in_field(format!("search.{name}")));
        }
        label.insert("k_choices".to_owned(), Value::from(values.clone()));
    }
    let checked = Candidate::new(request, request.algorithm(), label)
        .and_then(|candidate| candidate.params.check_rows(rows).map(|()| candidate));
    checked.map_err(|problem| match problem.field.clone() {
        Some(field) if field.starts_with("params.k_choices") => {
            let detail = problem.detail.replacen(&field, "search.k", 1);
            Problem { detail, ..problem.in_field("search.k") }
        }
        _ => problem,
    })
}
