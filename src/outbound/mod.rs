//! Calling a URL for a user, without lending them the server's place in the network.
//!
//! Names are filtered in the resolver, so the address that was checked is the one connected to.
//! Literal addresses bypass a resolver, and are checked in the first URL and in every redirect.

mod addresses;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use reqwest::{
    Client, ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
};
use tokio::{net::lookup_host, time::timeout};
use url::{Host, Url};

use self::addresses::is_public;
use crate::problem::{Code, Problem, Result, causes};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// Allows public addresses, and the hosts that the operator lists whatever their addresses.
#[derive(Clone, Debug)]
pub struct AddressRule(Arc<[Host]>);

impl AddressRule {
    pub fn allowing(hosts: &[Host]) -> Self {
        Self(hosts.into())
    }

    /// A client that resolves names only to what is allowed. Each URL that it is given, or is
    /// redirected to, must also pass [`Self::check_url`].
    pub fn client(&self) -> ClientBuilder {
        Client::builder()
            // A proxy would resolve the name itself, unchecked.
            .no_proxy()
            .dns_resolver(self.clone())
            .referer(false)
            .user_agent(concat!("fitd/", env!("CARGO_PKG_VERSION")))
    }

    pub fn check_url(&self, url: &Url) -> Result<()> {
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

    /// Also refuses a name by the addresses that it has now, for a URL that is called only later.
    /// A name that has none passes, since it may have by then.
    pub async fn check_resolved(&self, url: &Url) -> Result<()> {
        self.check_url(url)?;
        if let Some(name) = url.domain()
            && let Ok(Ok(found)) = timeout(LOOKUP_TIMEOUT, lookup_host((name, 0))).await
        {
            self.filter(name, found.collect())?;
        }
        Ok(())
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

impl Resolve for AddressRule {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.clone();
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await?.collect();
            Ok(Box::new(allowed.filter(name.as_str(), found)?.into_iter()) as Addrs)
        })
    }
}

pub fn parse_url(url: &str) -> Result<Url> {
    let refusal = |error| {
        Problem::new(Code::InvalidField, format!("`url` is not a URL: {error}.")).in_field("url")
    };
    Url::parse(url).map_err(refusal)
}

/// Our own refusal if there is one among the causes, or else the deepest of them. The URL is
/// left out, since it may hold a token.
pub fn explain(error: reqwest::Error, what_failed: &str) -> Problem {
    let error = error.without_url();
    Problem::behind(&error).unwrap_or_else(|| {
        if error.is_timeout() {
            return failed(format!("{what_failed}: it did not answer in time."));
        }
        failed(format!("{what_failed}: {}.", causes(&error).last().unwrap_or(&error)))
    })
}

fn refused(host: impl std::fmt::Display) -> Problem {
    failed(format!(
        "`{host}` is a private, loopback or link-local address, which fitd does not call unless \
         the operator allows the host with `--import-host`."
    ))
}

fn failed(detail: String) -> Problem {
    Problem::new(Code::ImportFailed, detail).in_field("url")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(hosts: &[&str]) -> AddressRule {
        AddressRule(hosts.iter().map(|host| Host::parse(host).unwrap()).collect())
    }

    #[test]
    fn checks_literal_addresses_however_they_are_spelled() {
        let passes =
            |allowed: &AddressRule, url| allowed.check_url(&Url::parse(url).unwrap()).is_ok();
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
