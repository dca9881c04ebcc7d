//! Who may do what. A handler states its need by taking `MayPredict`, `MayTrain` or `MayAdmin`.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, HeaderName, header, request::Parts},
};
use percent_encoding::percent_decode;

use super::App;
use crate::{
    problem::{Code, Problem, Result},
    store::{
        DEFAULT_PROJECT, Key, LoadedModel, ModelRef, Project, Reach, Scope, Selector, hash_secret,
    },
};

const PROJECT: HeaderName = HeaderName::from_static("fitd-project");

/// A caller whose key, or lack of one, has been accepted.
#[derive(Clone)]
pub(super) struct Caller {
    pub scope: Scope,
    /// All that the caller may see of the store.
    pub project: Project,
    pub reach: Reach,
}

impl Caller {
    /// The same caller in the project `name`, which it gave as `field`.
    pub fn within(&self, name: &str, field: &str) -> Result<Self> {
        let project = self.project.enter(name).map_err(|problem| problem.in_field(field))?;
        Ok(Self { scope: self.scope, project, reach: Reach::Project })
    }

    pub fn may_manage_projects(&self) -> Result<()> {
        if self.project.may_leave() {
            return Ok(());
        }
        let detail = "Only an `admin` key without a project may create and delete projects.";
        Err(Problem::new(Code::Forbidden, detail))
    }

    pub fn may_promote(&self) -> Result<()> {
        self.require(Scope::Admin, "`promote`").map_err(|problem| problem.in_field("promote"))
    }

    pub fn may_read_reports(&self) -> bool {
        self.scope >= Scope::Train
    }

    pub fn may_read_datasets(&self) -> Result<()> {
        self.require(Scope::Train, "`dataset`").map_err(|problem| problem.in_field("dataset"))
    }

    /// The model that `reference` stands for. One in memory needs no call to the database.
    pub async fn model(&self, reference: ModelRef<'_>) -> Result<Arc<LoadedModel>> {
        let loaded = match self.project.model_in_memory(reference) {
            Some(loaded) => loaded,
            None => {
                Box::pin(self.project.load_model(reference, self.scope >= Scope::Train)).await?
            }
        };
        if let Selector::Version(_) = reference.selector {
            loaded.monitor.note_number();
        }
        Ok(loaded)
    }

    /// `action` begins the refusal's sentence.
    pub fn require(&self, needed: Scope, action: &str) -> Result<()> {
        if self.scope >= needed {
            return Ok(());
        }
        let (needed, held) = (needed.name(), self.scope.name());
        let detail =
            format!("{action} needs a key of scope `{needed}`, and this key's is `{held}`.");
        Err(Problem::new(Code::Forbidden, detail))
    }
}

impl App {
    pub(super) fn is_open(&self) -> bool {
        self.admin_hash.is_none() && !self.store.keyring().required
    }

    /// The caller, in the project that it belongs to or has chosen.
    pub(super) fn identify(&self, headers: &HeaderMap) -> Result<Caller> {
        let caller = self.identify_key(headers)?;
        match headers.get(PROJECT).filter(|name| !name.is_empty()) {
            Some(name) => {
                caller.within(&percent_decode(name.as_bytes()).decode_utf8_lossy(), "Fitd-Project")
            }
            None => Ok(caller),
        }
    }

    /// The caller, whatever project the request chooses.
    pub(super) fn identify_key(&self, headers: &HeaderMap) -> Result<Caller> {
        let key = self.find_key(headers)?;
        let scope = key.as_ref().map_or(Scope::Admin, |key| key.scope);
        let (project, reach) = match key.as_ref().and_then(|key| key.project.as_deref()) {
            Some(name) => (self.store.project(name), Reach::Project),
            None => (self.store.project(DEFAULT_PROJECT), Reach::Installation),
        };
        Ok(Caller { scope, project: project.with_key(key), reach })
    }

    /// `None` on a server without keys.
    fn find_key(&self, headers: &HeaderMap) -> Result<Option<Arc<Key>>> {
        if self.is_open() {
            return refuse_other_sites(headers, &self.settings.cors_origins).map(|()| None);
        }
        let refuse = |detail| Problem::new(Code::Unauthorized, detail);
        let secret = bearer(headers)
            .ok_or_else(|| refuse("This server needs a key: send `Authorization: Bearer KEY`."))?;
        let hash = hash_secret(secret);
        if self.admin_hash == Some(hash) {
            return Ok(Some(self.operator.clone()));
        }
        let key = self.store.keyring().find(&hash).cloned();
        key.map(Some).ok_or_else(|| refuse("The key is not known here; it may have been deleted."))
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, secret) =
        headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| secret.trim_ascii())
}

/// An open server trusts this machine's programs, but a browser here also runs other sites' pages.
///
/// `Origin` shows a page's writes, and `Sec-Fetch-Site` its images and scripts. A site that points
/// its own name at 127.0.0.1 passes both, and is known by `Host`.
fn refuse_other_sites(headers: &HeaderMap, allowed_origins: &[String]) -> Result<()> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let refuse = |why: String| Err(Problem::new(Code::Forbidden, why));
    let host = text(header::HOST);
    if let Some(host) = host.filter(|host| !is_this_machine(host)) {
        return refuse(format!(
            "A server without keys answers only to `localhost` and loopback addresses, not to `{host}`. \
             Create a key, or set FITD_ADMIN_KEY, to use it under another name."
        ));
    }
    let is_foreign = match text(header::ORIGIN) {
        Some(origin) => {
            let is_own =
                host.is_some() && origin.split_once("://").map(|(_, authority)| authority) == host;
            !is_own && !allowed_origins.iter().any(|allowed| allowed == origin)
        }
        None => {
            const SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
            text(SITE).is_some_and(|site| !matches!(site, "same-origin" | "none"))
        }
    };
    if is_foreign {
        return refuse(
            "Pages of other sites may not use this server. `--cors-origin` allows a site."
                .to_owned(),
        );
    }
    Ok(())
}

/// `authority` is a host with an optional port.
fn is_this_machine(authority: &str) -> bool {
    let port_is_plain = |(_, port): &(&str, &str)| port.bytes().all(|byte| byte.is_ascii_digit());
    let host = authority.rsplit_once(':').filter(port_is_plain).map_or(authority, |(host, _)| host);
    let is_loopback = |address: IpAddr| address.to_canonical().is_loopback();
    host == "127.0.0.1"
        || host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
}

macro_rules! needs {
    ($($name:ident: $scope:ident,)*) => {$(
        pub(super) struct $name(pub Caller);

        impl $name {
            /// `identified` is what the door made of the request's key.
            pub fn check(identified: Result<Caller>) -> Result<Self> {
                let caller = identified?;
                caller.require(Scope::$scope, "This route").map(|()| Self(caller))
            }
        }

        impl FromRequestParts<Arc<App>> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, _: &Arc<App>) -> Result<Self> {
                Self::check(parts.extensions.remove().expect("every request passes the door"))
            }
        }
    )*};
}

needs! {
    MayPredict: Predict,
    MayTrain: Train,
    MayAdmin: Admin,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_this_machine_by_its_names() {
        for host in
            ["localhost", "LOCALHOST:8420", "127.0.0.1:8420", "127.8.0.1", "[::1]", "[::1]:80"]
        {
            assert!(is_this_machine(host), "{host}");
        }
        for host in [
            "example.com",
            "localhost.example.com",
            "127.0.0.1.example.com:80",
            "10.0.0.1",
            "localhost:80@a",
            "",
        ] {
            assert!(!is_this_machine(host), "{host}");
        }
    }
}
