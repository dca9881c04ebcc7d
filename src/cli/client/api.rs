//! Requests to the server.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use serde_json::Value;
use url::{Host, Url};

use super::{
    Options,
    failure::{Failure, Result},
    output, table, text,
};
use crate::problem::Problem;

const PAGE_SIZE: usize = 100;

pub struct Api {
    http: Client,
    base: Url,
    key: Option<String>,
    pub project: Option<String>,
    /// Whether to print the server's JSON rather than text for people.
    pub json: bool,
}

impl Api {
    pub fn new(options: Options) -> Result<Self> {
        let base = base_url(&options.url)?;
        let mut builder = Client::builder()
            .user_agent(concat!("fitd/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            .redirect(redirect::Policy::none());
        // A proxy named in the environment would receive the key and the data meant for this machine.
        if is_loopback(&base) {
            builder = builder.no_proxy();
        }
        // Reading the system's certificates is slow, and fails where there are none.
        if base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let key = options.key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let project = options.project.filter(|name| !name.is_empty());
        Ok(Self { http: builder.build()?, base, key, project, json: options.json })
    }

    /// Each of `segments` stays one segment of the path, whatever it holds.
    pub fn request(&self, method: Method, segments: &[&str]) -> Result<RequestBuilder> {
        if let Some(segment) = segments.iter().find(|part| matches!(**part, "" | "." | "..")) {
            return Err(Failure::Local(format!("`{segment}` is not a name or an id.")));
        }
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let mut request = self.http.request(method, url);
        if let Some(project) = &self.project {
            let encoded = utf8_percent_encode(project, NON_ALPHANUMERIC);
            request = request.header("Fitd-Project", encoded.to_string());
        }
        Ok(match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        })
    }

    pub async fn get(&self, segments: &[&str]) -> Result<Value> {
        fetch(self.request(Method::GET, segments)?).await
    }

    /// The first `limit` items of a list, over as many pages as that takes.
    pub async fn list(&self, segments: &[&str], limit: usize) -> Result<Value> {
        self.list_where(segments, &[], limit).await
    }

    pub async fn list_where(
        &self,
        segments: &[&str],
        filters: &[(&str, &String)],
        limit: usize,
    ) -> Result<Value> {
        let (mut items, mut cursor) = (Vec::new(), Value::Null);
        while items.len() < limit {
            let size = (limit - items.len()).min(PAGE_SIZE);
            let request =
                self.request(Method::GET, segments)?.query(filters).query(&[("limit", size)]);
            let mut page = fetch(request.query(&[("cursor", cursor.as_str())])).await?;
            items.extend_from_slice(text::items(&page["items"]));
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        Ok(serde_json::json!({ "items": items, "next_cursor": cursor }))
    }

    /// Prints `document` as JSON, or as `for_people` words it.
    pub fn show(&self, document: &Value, for_people: impl FnOnce(&Value) -> String) -> Result<()> {
        output::print(&if self.json { text::safe_json(document) } else { for_people(document) })
    }

    /// Prints a list as a table of `columns`, which are as [`table::of_columns`] takes them.
    pub fn show_list(&self, list: &Value, columns: &[(&str, &str)]) -> Result<()> {
        self.show(list, |list| table::of_columns(text::items(&list["items"]), columns))?;
        if !list["next_cursor"].is_null() {
            self.remark("There are more; raise --limit to see them.");
        }
        Ok(())
    }

    /// Tells a person what is happening, on standard error so that results stay clean.
    pub fn remark(&self, message: &str) {
        if !self.json {
            eprintln!("{}", text::safe(message));
        }
    }

    pub async fn delete(&self, request: RequestBuilder, what: &str) -> Result<()> {
        send(request).await?;
        self.remark(&format!("Deleted {what}."));
        Ok(())
    }
}

/// Sends `request`. An answer that is no success becomes a failure.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    Err(match response.json::<Problem>().await {
        Ok(problem) => problem.into(),
        Err(_) => Failure::Connection(format!(
            "The server answered {status}, and not as fitd does. Check --url."
        )),
    })
}

pub async fn fetch(request: RequestBuilder) -> Result<Value> {
    let body = send(request).await?.bytes().await?;
    serde_json::from_slice(&body).map_err(|_| {
        Failure::Connection(
            "The server's answer is not JSON, as fitd's is. Check --url.".to_owned(),
        )
    })
}

/// People write `localhost:8420`, as they do for curl.
fn base_url(given: &str) -> Result<Url> {
    let full = if given.contains("://") { given.to_owned() } else { format!("http://{given}") };
    Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Failure::Local(format!("--url is `{given}`, but must be an http or https address."))
    })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(base: &str, segments: &[&str]) -> Result<String> {
        let api =
            Api::new(Options { url: base.to_owned(), key: None, project: None, json: false })?;
        Ok(api.request(Method::GET, segments)?.build()?.url().to_string())
    }

    #[test]
    fn a_name_cannot_change_the_route() {
        let built = address("localhost:1/behind/", &["models", "a/b?all=true#@2"]).unwrap();
        assert_eq!(built, "http://localhost:1/behind/models/a%2Fb%3Fall=true%23@2");
        assert!(address("localhost:1", &["models", ".."]).is_err());
        assert!(address("ftp://localhost", &["models"]).is_err());
    }
}
