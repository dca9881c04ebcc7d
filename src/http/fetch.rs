//! Fetching a file by URL for a user, without lending them the server's place in the network.
//!
//! Names are filtered in the resolver, so the address that was checked is the one connected to.
//! Literal addresses bypass a resolver, and are checked in the first URL and in every redirect.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use url::{Host, Url};

use super::{App, addresses::is_public, body::Receiver};
use crate::problem::{Code, Problem, Result, causes};

const MOST_REDIRECTS: usize = 5;
const LONGEST_FETCH: Duration = Duration::from_secs(1800);

/// The hosts that the operator allows whatever their addresses.
#[derive(Clone)]
struct AllowList(Arc<[Host]>);

impl AllowList {
    fn check_url(&self, url: &Url) -> Result<()> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(failed(format!(
                "The URL's scheme is `{}`, but must be `http` or `https`.",
                url.scheme()
            )));
        }
        match url.host() {
            Some(Host::Ipv4(address)) if !self.allows(address.into()) => Err(refused(address)),
            Some(Host::Ipv6(address)) if !self.allows(address.into()) => Err(refused(address)),
            _ => Ok(()),
        }
    }

    fn allows(&self, address: std::net::IpAddr) -> bool {
        let host = match address.to_canonical() {
            std::net::IpAddr::V4(address) => Host::Ipv4(address),
            std::net::IpAddr::V6(address) => Host::Ipv6(address),
        };
        is_public(address) || self.0.contains(&host)
    }

    fn filter(&self, name: &str, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>> {
        if !self.0.contains(&Host::Domain(name.to_owned())) {
            addresses.retain(|address| self.allows(address.ip()));
        }
        if addresses.is_empty() { Err(refused(name)) } else { Ok(addresses) }
    }
}

impl Resolve for AllowList {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            Ok(Box::new(allowed.filter(name.as_str(), found)?.into_iter()) as Addrs)
        })
    }
}

pub(super) fn parse_url(url: &str) -> Result<Url> {
    let refusal = |error| {
        Problem::new(Code::InvalidField, format!("`url` is not a URL: {error}.")).in_field("url")
    };
    Url::parse(url).map_err(refusal)
}

pub(super) async fn fetch(app: &App, url: Url) -> Result<Receiver> {
    let allowed = AllowList(app.settings.import_hosts.as_slice().into());
    allowed.check_url(&url)?;
    let timeout = app.settings.client_timeout;
    let redirects = allowed.clone();
    let client = Client::builder()
        // A proxy would resolve the name itself, unchecked.
        .no_proxy()
        .dns_resolver(allowed)
        .redirect(Policy::custom(move |attempt| match redirects.check_url(attempt.url()) {
            Err(problem) => attempt.error(problem),
            Ok(()) if attempt.previous().len() > MOST_REDIRECTS => attempt
                .error(failed(format!("The URL redirects more than {MOST_REDIRECTS} times."))),
            Ok(()) => attempt.follow(),
        }))
        .referer(false)
        .user_agent(concat!("fitd/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(timeout)
        .read_timeout(timeout)
        .timeout(LONGEST_FETCH)
        .build()
        .map_err(explain)?;
    let response = client.get(url).send().await.map_err(explain)?;
    if response.status() != reqwest::StatusCode::OK {
        return Err(failed(format!("The URL answered {}.", response.status())));
    }
    let length = response.content_length();
    Receiver::new(
        response.bytes_stream().map_err(explain).boxed(),
        length,
        app.settings.max_upload,
        Duration::MAX,
    )
}

/// Our own refusal if there is one among the causes, or else the deepest of them. The URL is
/// left out, since it may hold a token.
fn explain(error: reqwest::Error) -> Problem {
    let error = error.without_url();
    Problem::behind(&error).unwrap_or_else(|| {
        failed(format!(
            "The URL could not be fetched: {}.",
            causes(&error).last().unwrap_or(&error)
        ))
    })
}

fn refused(host: impl std::fmt::Display) -> Problem {
    failed(format!(
        "`{host}` is a private, loopback or link-local address, which imports may not reach. \
         Upload the file instead, or have the operator allow the host with `--import-host`."
    ))
}

fn failed(detail: String) -> Problem {
    Problem::new(Code::ImportFailed, detail).in_field("url")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(hosts: &[&str]) -> AllowList {
        AllowList(hosts.iter().map(|host| Host::parse(host).unwrap()).collect())
    }

    #[test]
    fn checks_literal_addresses_however_they_are_spelled() {
        let passes =
            |allowed: &AllowList, url| allowed.check_url(&Url::parse(url).unwrap()).is_ok();
        for url in [
            "http://10.0.0.1/",
            "http://2130706433/",
            "http://0x7f.1/",
            "https://[::ffff:10.0.0.1]/",
            "file:///a.csv",
        ] {
            assert!(!passes(&allowing(&[]), url), "{url}");
        }
        assert!(passes(&allowing(&[]), "https://11.0.0.1/a.csv"));
        assert!(
            passes(&allowing(&["10.0.0.1"]), "http://10.0.0.1:9000/")
                && !passes(&allowing(&["10.0.0.1"]), "http://10.0.0.2/")
        );
    }

    #[test]
    fn keeps_only_the_public_addresses_of_a_name_unless_it_is_allowed() {
        let [inner, public]: [SocketAddr; 2] =
            ["10.0.0.1:0", "11.0.0.1:0"].map(|text| text.parse().unwrap());
        assert_eq!(allowing(&[]).filter("files.test", vec![inner, public]), Ok(vec![public]));
        assert_eq!(
            allowing(&[]).filter("files.test", vec![inner]).unwrap_err().code,
            Code::ImportFailed
        );
        assert_eq!(allowing(&["Files.Test"]).filter("files.test", vec![inner]), Ok(vec![inner]));
    }
}
