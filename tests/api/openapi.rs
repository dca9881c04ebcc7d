//! The operations in `openapi.yaml`, for the tests that must cover every route.

use std::sync::LazyLock;

use reqwest::Method;
use serde_json::Value;

static DOCUMENT: LazyLock<Value> =
    LazyLock::new(|| yaml_serde::from_str(include_str!("../../openapi.yaml")).unwrap());

pub struct Operation {
    pub method: Method,
    /// With its parameters in braces.
    pub path: &'static str,
    fields: &'static Value,
}

pub fn operations() -> Vec<Operation> {
    let of_path = |(path, item): (&'static String, &'static Value)| {
        item.as_object().unwrap().iter().map(move |(method, fields)| Operation {
            method: method.to_uppercase().parse().unwrap(),
            path,
            fields,
        })
    };
    DOCUMENT["paths"].as_object().unwrap().iter().flat_map(of_path).collect()
}

fn resolved(schema: &'static Value) -> &'static Value {
    schema["$ref"].as_str().map_or(schema, |reference| DOCUMENT.pointer(&reference[1..]).unwrap())
}

/// The example of a parameter, a body or a schema.
pub fn example_of(item: &'static Value) -> Option<&'static Value> {
    let own = |item: &'static Value| item.get("example").or_else(|| item["examples"].get(0));
    own(item).or_else(|| own(resolved(&item["schema"])))
}

impl Operation {
    /// The least scope that it needs, unless it needs no key.
    pub fn scope(&self) -> Option<&'static str> {
        self.fields["security"][0]["key"][0].as_str()
    }

    /// `place` is `path`, `query` or `header`.
    pub fn parameters(&self, place: &str) -> Vec<&'static Value> {
        let all = self.fields["parameters"].as_array().into_iter().flatten();
        all.filter(|parameter| parameter["in"] == place).collect()
    }

    /// The first example of its body.
    pub fn example_body(&self) -> Option<&'static Value> {
        self.fields["requestBody"]["content"].as_object()?.values().find_map(example_of)
    }

    pub fn has_body_field(&self, name: &str) -> bool {
        let schema = resolved(&self.fields["requestBody"]["content"]["application/json"]["schema"]);
        schema["properties"].get(name).is_some()
    }
}
