//! Fetching a file by URL.

use reqwest::{StatusCode, redirect::Policy};

use super::{Importer, failed, feed::Feed};
use crate::{
    outbound,
    problem::{Problem, Result},
    table::{Limits, check_bytes},
};

const MOST_REDIRECTS: usize = 5;

pub(super) async fn send(
    importer: &Importer,
    url: &str,
    limits: &Limits,
    feed: &mut Feed,
) -> Result<()> {
    let rule = importer.addresses.clone();
    let redirects = Policy::custom(move |attempt| match rule.check_url(attempt.url()) {
        Err(problem) => attempt.error(problem),
        Ok(()) if attempt.previous().len() > MOST_REDIRECTS => attempt
            .error(failed("url", format!("The URL redirects more than {MOST_REDIRECTS} times."))),
        Ok(()) => attempt.follow(),
    });
    let client = importer.addresses.client().redirect(redirects);
    let client = client.connect_timeout(importer.stall_limit).read_timeout(importer.stall_limit);
    let request = client.build().map_err(explain)?.get(outbound::parse_url(url)?);
    let mut response = request.send().await.map_err(explain)?;
    if response.status() != StatusCode::OK {
        return Err(failed("url", format!("The URL answered {}.", response.status())));
    }
    feed.expected = response.content_length();
    check_bytes(feed.expected.unwrap_or(0), limits.bytes)?;
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        feed.send(chunk).await;
    }
    Ok(())
}

fn explain(error: reqwest::Error) -> Problem {
    outbound::explain(error, "The URL could not be fetched")
}
