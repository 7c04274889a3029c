//! Which code answers which path.

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, Uri};
use axum::routing::{get, post};
use shiwake_config::ArnParts;

use crate::wire::{self, ApiError, Body, Code, Empty, Json, Name, Query, Result, Tags, parse_arn};
use crate::{Server, console, events, ingest, metrics, pipes, scheduler, targets};

pub(crate) fn all(server: &Server) -> Router {
    Router::new()
        .route("/", post(events::call))
        .merge(scheduler::routes(server))
        .merge(pipes::routes())
        .merge(console::routes())
        .route("/tags/{arn}", get(list_tags).post(tag).delete(untag))
        .route("/buses/{name}/events", post(ingest::lines))
        .route("/captured", get(targets::list_captured).delete(targets::clear_captured))
        .route("/metrics", get(metrics::show))
        .route("/health", get(async || Json(Empty {})))
        .route("/ready", get(ready))
        .fallback(unknown)
        .method_not_allowed_fallback(unknown)
        // The door has read the body, within its own limits.
        .layer(DefaultBodyLimit::disable())
        .with_state(server.clone())
}

async fn unknown(method: Method, uri: Uri) -> ApiError {
    ApiError::new(Code::UnknownOperation, format!("There is no operation {method} {}.", uri.path()))
}

/// Whether events would be accepted now.
async fn ready(State(server): State<Server>) -> Result<Json<Empty>> {
    let unready = |error: shiwake_bus::Error| {
        // Anyone may ask, so the cause goes to the log.
        tracing::debug!(%error, "not ready");
        ApiError::new(Code::Unavailable, "Events cannot be stored now.")
    };
    server.router.check_room().map(|()| Json(Empty {})).map_err(unready)
}

/// Scheduler and Pipes share the path for tags, and spell them differently.
#[derive(serde::Serialize)]
enum Spelt {
    #[serde(rename = "Tags")]
    Scheduler(Vec<wire::Tag>),
    #[serde(rename = "tags")]
    Pipes(Tags),
}

/// Runs `change` on the tags of the resource, and stores them if they have changed.
async fn with_tags<T: Send + 'static>(
    server: &Server,
    arn: String,
    change: impl FnOnce(&mut Tags) -> Result<T> + Send + 'static,
) -> Result<T> {
    server
        .blocking(move |server| match parse_arn(&arn)? {
            arn @ ArnParts { service: "scheduler", .. } => {
                scheduler::with_tags(server, arn, change)
            }
            arn @ ArnParts { service: "pipes", .. } => pipes::with_tags(server, arn, change),
            _ => Err(ApiError::invalid(format!("{arn} is not an ARN of Scheduler or Pipes."))),
        })
        .await
}

async fn list_tags(State(server): State<Server>, Name(arn): Name) -> Result<Json<Spelt>> {
    let is_pipe = parse_arn(&arn)?.service == "pipes";
    let tags = with_tags(&server, arn, |tags| Ok(tags.clone())).await?;
    Ok(Json(if is_pipe { Spelt::Pipes(tags) } else { Spelt::Scheduler(tags.to_list()) }))
}

#[derive(serde::Deserialize)]
struct TagRequest {
    #[serde(rename = "Tags")]
    list: Option<Vec<wire::Tag>>,
    tags: Option<Tags>,
}

async fn tag(
    State(server): State<Server>,
    Name(arn): Name,
    Body(request): Body<TagRequest>,
) -> Result<Json<Empty>> {
    let added = match request.list {
        Some(list) => Tags::from_list(list)?,
        None => wire::check::required("tags", request.tags)?,
    };
    with_tags(&server, arn, |tags| tags.add(added)).await.map(|()| Json(Empty {}))
}

async fn untag(State(server): State<Server>, Name(arn): Name, query: Query) -> Result<Json<Empty>> {
    let keys = Vec::from_iter(query.all("TagKeys").chain(query.all("tagKeys")).map(String::from));
    wire::check::count("tagKeys", keys.len(), 1..=50)?;
    let remove = move |tags: &mut Tags| {
        tags.remove(&keys);
        Ok(Json(Empty {}))
    };
    with_tags(&server, arn, remove).await
}
