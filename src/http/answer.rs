//! The parts of a prediction's reply that every way of predicting writes alike.

use axum::{
    http::{HeaderName, HeaderValue},
    response::Response,
};

use super::reply::encoded;
use crate::{
    model::{Field, Predictions},
    problem::Warning,
    store::LoadedModel,
};

/// Proxies refuse replies whose headers pass 4 KiB.
const WARNINGS_HEADER_BYTES: usize = 3000;

pub(super) fn open_reply(out: &mut Vec<u8>, loaded: &LoadedModel) {
    // A valid name has nothing that JSON would escape.
    for part in [
        "{\"model\":\"",
        &loaded.name,
        "\",\"version\":",
        itoa::Buffer::new().format(loaded.version),
    ] {
        out.extend_from_slice(part.as_bytes());
    }
}

/// The rest of a reply: the lists, each after a comma, and then the warnings.
pub(super) fn write_lists(
    out: &mut Vec<u8>,
    predictions: &Predictions<'_>,
    fields: impl Iterator<Item = Field>,
) {
    for field in fields {
        open_list(out, field);
        predictions.write_json(field, out);
        out.push(b']');
    }
    close_reply(out, &predictions.warnings);
}

pub(super) fn open_list(out: &mut Vec<u8>, field: Field) {
    for part in [",\"", field.name(), "\":["] {
        out.extend_from_slice(part.as_bytes());
    }
}

pub(super) fn close_reply(out: &mut Vec<u8>, warnings: &[Warning]) {
    if !warnings.is_empty() {
        out.extend_from_slice(b",\"warnings\":");
        serde_json::to_writer(&mut *out, warnings).expect("a warning is plain text");
    }
    out.push(b'}');
}

/// For answers that have no place for the version or for warnings.
pub(super) fn describe_in_headers(
    response: &mut Response,
    loaded: &LoadedModel,
    warnings: &[Warning],
) {
    let mut length = 0;
    let fits = |warning: &String| {
        length += warning.len() + 1;
        length <= WARNINGS_HEADER_BYTES
    };
    let listed: Vec<String> = warnings.iter().map(ascii_json).take_while(fits).collect();
    let headers = [
        ("fitd-model", Some(format!("{}@{}", encoded(&loaded.name), loaded.version))),
        ("fitd-warnings", (!warnings.is_empty()).then(|| format!("[{}]", listed.join(",")))),
    ];
    for (name, text) in headers {
        if let Some(value) = text.and_then(|text| HeaderValue::try_from(text).ok()) {
            response.headers_mut().insert(HeaderName::from_static(name), value);
        }
    }
}

/// JSON with everything but printable ASCII escaped, as a header needs it.
fn ascii_json(warning: &Warning) -> String {
    let json = serde_json::to_string(warning).expect("a warning is plain text");
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
