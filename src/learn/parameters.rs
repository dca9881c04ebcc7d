//! An algorithm's parameters, declared once for parsing, checking, defaults and help.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::problem::Result;

/// One of an algorithm's `params`.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Parameter {
    pub name: &'static str,
    /// A name for a form, where `name` would not do.
    pub label: Option<&'static str>,
    pub help: String,
    /// The JSON Schema of its type.
    pub schema: Value,
    /// `null` where it depends on the data or on other parameters, as `help` then says.
    pub default: Value,
    /// The numbers that it takes, in words.
    pub allowed: Option<String>,
}

/// The numbers that a parameter takes.
#[derive(Clone, Copy)]
pub(super) enum Allowed {
    AtLeast(usize),
    Between(usize, usize),
    Positive,
    PositiveUpTo(f64),
}

impl Allowed {
    pub fn contains(self, value: f64) -> bool {
        match self {
            Self::AtLeast(least) => value >= least as f64 && value.is_finite(),
            Self::Between(least, most) => (least as f64..=most as f64).contains(&value),
            Self::Positive => value > 0.0 && value.is_finite(),
            Self::PositiveUpTo(most) => value > 0.0 && value <= most,
        }
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(0) => write!(formatter, "0 or more"),
            Self::AtLeast(least) => write!(formatter, "at least {least}"),
            Self::Between(least, most) => write!(formatter, "from {least} to {most}"),
            Self::Positive => write!(formatter, "above 0"),
            Self::PositiveUpTo(most) => write!(formatter, "above 0 and at most {most}"),
        }
    }
}

pub trait Parameters {
    fn describe() -> Vec<Parameter>;

    /// Refuses a value outside the numbers that its parameter takes.
    fn check_ranges(&self) -> Result<()>;
}

/// Declares a struct of optional fields that implements [`Parameters`]. A field reads
/// `name: Type = default, label "Label", allow range;`, with all after the type optional, and its
/// doc comment is its help. A field with a default also gets a method that falls back to it.
macro_rules! parameters {
    ($(#[$doc:meta])* pub struct $name:ident {$(
        $(#[doc = $help:literal])+
        $field:ident: $kind:ty $(= $default:expr)? $(, label $label:literal)? $(, allow $range:expr)?;
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {$(
            $(#[doc = $help])+
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $field: Option<$kind>,
        )*}

        impl $name {
            /// With the fixed defaults filled in.
            pub fn with_defaults(&self) -> Self {
                Self { $($field: self.$field.clone()$(.or(Some($default)))?,)* }
            }
        }

        impl $name {$($(
            pub fn $field(&self) -> $kind {
                self.$field.clone().unwrap_or_else(|| $default)
            }
        )?)*}

        impl $crate::learn::Parameters for $name {
            fn describe() -> Vec<$crate::learn::Parameter> {
                vec![$($crate::learn::Parameter {
                    name: stringify!($field),
                    label: None$(.or(Some($label)))?,
                    help: concat!($($help),+).trim().to_owned(),
                    schema: serde_json::json!(<$kind as utoipa::PartialSchema>::schema()),
                    default: serde_json::json!(None::<$kind>$(.or(Some($default)))?),
                    allowed: None$(.or(Some($range.to_string())))?,
                }),*]
            }

            fn check_ranges(&self) -> $crate::problem::Result<()> {
                $($(
                    let (field, range) = (concat!("params.", stringify!($field)), $range);
                    let is_allowed = |value: $kind| range.contains(value as f64);
                    $crate::problem::require(field, self.$field, &range.to_string(), is_allowed)?;
                )?)*
                Ok(())
            }
        }
    };
}

pub(super) use parameters;
