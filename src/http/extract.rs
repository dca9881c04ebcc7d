//! Extractors whose refusals are problems that name the field.

use std::sync::Arc;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use serde::{
    Deserializer,
    de::{DeserializeOwned, Error as _, Visitor, value::Error},
    forward_to_deserialize_any,
};
use serde_json::Value;
use utoipa::IntoParams;

use super::{App, body::Receiver};
use crate::{
    fields,
    problem::{Code, Problem, Result},
    store::Idempotency,
};

/// Far above any real request; `initial` centres are the largest thing in one.
const JSON_BYTES: u64 = 8 << 20;
/// A value of two bytes takes up to a hundred in memory.
const JSON_VALUES: usize = 1 << 19;

/// A JSON object as the body, whatever its `Content-Type`: `curl -d` calls everything a form.
pub(super) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let bytes = Receiver::of_body(app, request, JSON_BYTES)?.whole(app).await?.bytes()?;
        if memchr::memchr3_iter(b',', b'[', b'{', &bytes).count() > JSON_VALUES {
            let detail =
                format!("The body has more than the {JSON_VALUES} JSON values allowed here.");
            return Err(Problem::new(Code::TooLarge, detail));
        }
        fields::parse(json_object(&bytes)?, "").map(Self)
    }
}

fn json_object(bytes: &[u8]) -> Result<Value> {
    let malformed = |detail: String| Problem::new(Code::MalformedRequest, detail);
    match serde_json::from_slice(without_bom(bytes)) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(malformed("The body is JSON, but must be a JSON object.".to_owned())),
        Err(_) if bytes.is_empty() => {
            Err(malformed("The body is empty, but must be a JSON object.".to_owned()))
        }
        Err(error) => Err(malformed(format!("The body is not valid JSON: {error}."))),
    }
}

/// Windows' editors and PowerShell begin UTF-8 files with a byte order mark.
pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn is_json(body: &[u8]) -> bool {
    matches!(without_bom(body).trim_ascii_start().first(), Some(b'{' | b'['))
}

pub(super) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(rejection) => Err(Problem::new(Code::MalformedRequest, rejection.body_text())),
        }
    }
}

/// The query parameters that are fields of `T`, so a handler may take several of these. The
/// router has already refused those that the route's annotation does not list.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let fields = field_names::<T>();
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let pairs = query.filter(|(name, _)| fields.contains(&&**name));
        let own = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        fields::parse(
            serde_urlencoded::Deserializer::new(form_urlencoded::parse(own.as_bytes())),
            "",
        )
        .map(Self)
    }
}

/// serde tells a struct's field names only to a deserializer, so this one asks and then fails.
fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct FieldNames<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for FieldNames<'_> {
        type Error = Error;

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            Err(Error::custom(""))
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut names: &[&str] = &[];
    let _ = T::deserialize(FieldNames(&mut names));
    names
}

/// The `Idempotency-Key` header.
#[derive(IntoParams)]
#[into_params(names("Idempotency-Key"), parameter_in = Header)]
pub(super) struct IdempotencyKey(
    /// Any text of your choice. For a day, repeating the request with it returns what the first
    /// one created.
    #[param(max_length = 255)]
    Option<String>,
);

impl IdempotencyKey {
    /// `request` is whatever tells this request from another on the same `route`.
    pub fn for_request(
        &self,
        route: &str,
        request: impl serde::Serialize,
    ) -> Result<Option<Idempotency>> {
        let digest = |key: &String| {
            Ok(Idempotency::new(
                route,
                key,
                &serde_json::to_vec(&request).map_err(Problem::internal)?,
            ))
        };
        self.0.as_ref().map(digest).transpose()
    }
}

impl<S: Send + Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts.headers.get("idempotency-key").filter(|key| !key.is_empty());
        if let Some(long) = key.filter(|key| key.len() > 255) {
            return Err(Problem::invalid(
                "Idempotency-Key",
                format_args!("{} bytes long", long.len()),
                "at most 255",
            ));
        }
        Ok(Self(key.map(|key| key.as_bytes().escape_ascii().to_string())))
    }
}
