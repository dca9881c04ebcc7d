//! The web pages: static files inside the binary, which call the public API like any client.

use std::sync::LazyLock;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use crate::plot::svg;

macro_rules! assets {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("assets/", $path)))),*] };
}

const ASSETS: &[(&str, &str)] = assets! {
    "app.js"
    "icon.svg"
    "index.html"
    "lib/api.js"
    "lib/curl.js"
    "lib/dom.js"
    "lib/draft.js"
    "lib/format.js"
    "lib/forms.js"
    "lib/gallery.js"
    "lib/live-list.js"
    "lib/project.js"
    "lib/samples.js"
    "lib/widgets.js"
    "lib/wording.js"
    "styles/base.css"
    "styles/content.css"
    "styles/forms.css"
    "tasks/anomaly.js"
    "tasks/clustering.js"
    "tasks/decomposition.js"
    "tasks/forecast.js"
    "tasks/index.js"
    "tasks/recommend.js"
    "tasks/supervised.js"
    "views/automation.js"
    "views/columns.js"
    "views/dataset.js"
    "views/datasets.js"
    "views/effects.js"
    "views/findings.js"
    "views/intake.js"
    "views/forecast.js"
    "views/jobs.js"
    "views/keys.js"
    "views/labels.js"
    "views/models.js"
    "views/monitoring.js"
    "views/notes.js"
    "views/outcomes.js"
    "views/predict.js"
    "views/projects.js"
    "views/read-again.js"
    "views/read-options.js"
    "views/reading.js"
    "views/reasons.js"
    "views/report.js"
    "views/schedule-form.js"
    "views/schedules.js"
    "views/score.js"
    "views/settings.js"
    "views/sources.js"
    "views/tables.js"
    "views/training.js"
    "views/verdict.js"
    "views/versions.js"
    "views/webhooks.js"
};

/// Allows the one style sheet that every plot carries, and no other inline style.
pub(super) static PLOT_STYLE_SOURCE: LazyLock<String> = LazyLock::new(|| {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(svg::STYLE.as_bytes())))
});

/// Plots need the key, so they are fetched and shown as `blob:` images, which inherit this policy.
/// Trusted types make the browser refuse any string that a script tries to use as markup.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self' {}; img-src 'self' blob:; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
        *PLOT_STYLE_SOURCE
    )
});

/// The files hold no data, so they need no key.
pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    ASSETS.iter().fold(Router::new(), |router, &(name, content)| {
        let path = if name == "index.html" { "/".to_owned() } else { format!("/assets/{name}") };
        router.route(&path, get(async move |request: HeaderMap| reply(name, content, &request)))
    })
}

fn reply(name: &str, content: &'static str, request: &HeaderMap) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let tag = format!("W/\"{:x}\"", xxh3_64(content.as_bytes()));
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, &POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Checked on every visit, so that an upgrade never mixes old and new modules.
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    if request.get(header::IF_NONE_MATCH).is_some_and(|known| *known == *tag) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, content).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_imported_module_is_embedded() {
        let site = url::Url::parse("http://pages/").unwrap();
        for (name, content) in ASSETS {
            for import in content.split("from \"").skip(1).filter(|rest| rest.starts_with('.')) {
                let target =
                    site.join(name).unwrap().join(import.split('"').next().unwrap()).unwrap();
                assert!(
                    ASSETS.iter().any(|(other, _)| **other == target.path()[1..]),
                    "{name}: {target}"
                );
            }
        }
    }
}
