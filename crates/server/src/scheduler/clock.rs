//! Reading and moving a virtual clock. With the system's clock, these paths do not exist.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Value, json};
use shiwake_scheduler::{duration, instant};

use crate::Server;
use crate::wire::{ApiError, Body, Code, Json, Result};

pub(super) fn routes() -> Router<Server> {
    Router::new().route("/clock", get(now)).route("/clock/advance", post(advance))
}

async fn now(State(server): State<Server>) -> Json<Value> {
    Json(json!({"now": server.now().to_string()}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    by: Option<String>,
    to: Option<String>,
}

/// If the client goes away, the clock stops where it is.
async fn advance(
    State(server): State<Server>,
    Body(request): Body<Advance>,
) -> Result<Json<Value>> {
    let (scheduler, now) = (&server.schedules.scheduler, server.now());
    let run = async {
        Ok::<_, ApiError>(match (&request.by, &request.to) {
            (Some(by), None) => {
                scheduler.advance(duration(by, now).map_err(ApiError::invalid)?).await?
            }
            (None, Some(to)) => match instant(to, &TimeZone::UTC).map_err(ApiError::invalid)? {
                to if to >= now => scheduler.advance_to(to).await?,
                _ => {
                    Err(ApiError::invalid(format!("the clock shows {now}, and does not go back")))?
                }
            },
            _ => Err(ApiError::invalid(r#"expected one of "by" and "to""#))?,
        })
    };
    let stopping = || ApiError::new(Code::Unavailable, "The server is stopping.");
    let fires = server.stopping.run_until_cancelled(run).await.ok_or_else(stopping)??;
    Ok(Json(json!({"now": server.now().to_string(), "fires": fires})))
}
