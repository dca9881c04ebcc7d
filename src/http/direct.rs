//! Finding the handler of a small prediction without the router, whose layers and extractors would
//! cost about as much as the prediction itself.

use std::sync::Arc;

use axum::{
    body::HttpBody,
    extract::Request,
    http::{Method, header},
    response::Response,
};
use percent_encoding::percent_decode_str;

use super::{
    App,
    access::{Caller, MayPredict},
    predict,
    protocols::{inference, kserve, mlflow},
};
use crate::{model::PredictOptions, problem::Result, store::ModelRef};

/// The reply to a body of at most this many bytes is not worth compressing.
const MOST_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direct {
    Native,
    Inference,
    Mlflow,
    Kserve,
}

macro_rules! paths {
    ($($route:ident: $start:literal $end:literal,)*) => {
        impl Direct {
            pub const COUNT: usize = [$($start),*].len();

            /// The route as the router and the OpenAPI document name it.
            pub fn template(self) -> &'static str {
                match self {
                    $(Self::$route => concat!($start, "{ref}", $end),)*
                }
            }

            /// The route that `path` belongs to, and the reference in it.
            fn matching(path: &str) -> Option<(Self, &str)> {
                [$((Self::$route, $start, $end)),*].into_iter().find_map(|(route, start, end)| {
                    let reference = path.strip_prefix(start)?.strip_suffix(end)?;
                    (!reference.is_empty() && !reference.contains('/')).then_some((route, reference))
                })
            }
        }
    };
}

paths! {
    Native: "/v1/models/" "/predict",
    Inference: "/v2/models/" "/infer",
    Mlflow: "/mlflow/" "/invocations",
    Kserve: "/v1/models/" ":predict",
}

impl Direct {
    /// The route of a small prediction that none of the router's layers would act on.
    pub fn of(request: &Request<impl HttpBody>) -> Option<Self> {
        let headers = request.headers();
        let is_plain = request.method() == Method::POST
            && request.uri().query().is_none()
            && request.body().size_hint().exact().is_some_and(|bytes| bytes <= MOST_BYTES)
            && !headers.contains_key(header::ORIGIN)
            && !headers.contains_key(header::CONTENT_ENCODING);
        Self::matching(request.uri().path()).filter(|_| is_plain).map(|(route, _)| route)
    }

    pub async fn predict(
        self,
        app: &Arc<App>,
        caller: Result<Caller>,
        request: Request,
    ) -> Result<Response> {
        let caller = MayPredict::check(caller)?.0;
        let reference = Self::matching(request.uri().path()).map_or("", |(_, reference)| reference);
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let loaded = caller.model(ModelRef::parse(&reference)).await?;
        let shows_ranges = caller.may_read_reports();
        let query = || (Default::default(), PredictOptions { shows_ranges, ..Default::default() });
        match self {
            Self::Native => predict::answer(app, loaded, query(), request).await,
            Self::Inference => inference::answer(app, loaded, shows_ranges, request).await,
            Self::Mlflow => mlflow::answer(app, loaded, shows_ranges, request).await,
            Self::Kserve => kserve::answer(app, loaded, None, request).await,
        }
    }
}
