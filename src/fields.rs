//! Reading users' JSON and query strings into typed fields, with errors that name the field.

use serde::{Deserialize, Deserializer};

use crate::problem::{Code, Problem, Result, did_you_mean};

/// Deserialises `T`. `prefix` is the path of the value in the request, such as `params`, or empty.
pub fn parse<'de, T: Deserialize<'de>>(source: impl Deserializer<'de>, prefix: &str) -> Result<T> {
    serde_path_to_error::deserialize(source).map_err(|error| {
        let path = error.path().to_string();
        let parts = [prefix, path.trim_matches('.')];
        let field: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        reword(field.join("."), &error.inner().to_string())
    })
}

/// serde's messages quote names in backticks: first the one given, then those allowed.
fn reword(mut field: String, message: &str) -> Problem {
    let message = message.rsplit_once(" at line ").map_or(message, |(start, _)| start);
    let (complaint, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let given = complaint.split('`').nth(1).unwrap_or_default();
    let nearest = || did_you_mean(given, expected.split('`').skip(1).step_by(2));
    let detail = if message.starts_with("missing field") {
        field = if field.is_empty() { given.to_owned() } else { format!("{field}.{given}") };
        format!("`{field}` is required.")
    } else if message.starts_with("unknown field") && expected.is_empty() {
        format!("`{field}` is not known, and nothing is allowed there.")
    } else if message.starts_with("unknown field") {
        format!("`{field}` is not known; expected {expected}.{}", nearest())
    } else if message.starts_with("unknown variant") {
        format!("`{field}` is `{given}`, but must be {expected}.{}", nearest())
    } else if field.is_empty() {
        format!("The request is not valid: {}.", plain_types(message))
    } else {
        format!("`{field}` is not valid: {}.", plain_types(message))
    };
    let problem = Problem::new(Code::InvalidField, detail);
    if field.is_empty() { problem } else { problem.in_field(field) }
}

/// Rust's type names mean nothing to a user.
fn plain_types(message: &str) -> String {
    let Some((given, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected {
        "f64" | "f32" => "a number",
        "usize" | "u64" | "u32" | "u16" | "u8" => "a whole number, 0 or more",
        "i64" | "i32" => "a whole number",
        "a sequence" => "a list",
        other if other.starts_with("struct ") || other == "a map" => "an object",
        other => other,
    };
    let given = given.trim_start_matches("invalid type: ").trim_start_matches("invalid value: ");
    format!("got {given}, expected {expected}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        lambda: f64,
        rounds: Option<u32>,
    }

    fn refusal(value: serde_json::Value) -> (String, String) {
        let problem = parse::<Sample>(value, "params").unwrap_err();
        (problem.field.unwrap(), problem.detail)
    }

    #[test]
    fn names_the_field_and_the_nearest_valid_one() {
        let (field, detail) = refusal(json!({"lamda": 1}));
        assert_eq!(field, "params.lamda");
        assert!(detail.ends_with("Did you mean `lambda`?"), "{detail}");
        assert_eq!(refusal(json!({})).1, "`params.lambda` is required.");
        assert_eq!(
            refusal(json!({"lambda": "big"})).1,
            "`params.lambda` is not valid: got string \"big\", expected a number."
        );
    }
}
