//! A bus's policy. It is stored and returned, and decides nothing.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{buses, done};
use crate::Server;
use crate::wire::{ApiError, Code, Result, check};

const MAX_POLICY_BYTES: usize = 10 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    event_bus_name: Option<String>,
    policy: Option<String>,
    statement_id: Option<String>,
    action: Option<String>,
    principal: Option<String>,
    condition: Option<Condition>,
    remove_all_permissions: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Condition {
    r#type: Option<String>,
    key: Option<String>,
    value: Option<String>,
}

/// A policy, with its statements taken out.
struct Policy {
    rest: Map<String, Value>,
    statements: Vec<Value>,
}

impl Policy {
    fn parse(text: Option<&str>) -> Result<Self> {
        let invalid =
            |error| ApiError::invalid(format!("The policy is not a JSON object: {error}."));
        let text = text.unwrap_or(r#"{"Version":"2012-10-17"}"#);
        let mut rest: Map<_, _> = serde_json::from_str(text).map_err(invalid)?;
        let statements = match rest.remove("Statement") {
            Some(Value::Array(statements)) => statements,
            single => single.into_iter().collect(),
        };
        Ok(Self { rest, statements })
    }

    /// Whether there was a statement with this id.
    fn remove(&mut self, id: &Value) -> bool {
        self.statements.extract_if(.., |statement| statement["Sid"] == *id).count() > 0
    }

    fn into_text(self) -> String {
        let Self { mut rest, statements } = self;
        rest.insert("Statement".into(), statements.into());
        Value::from(rest).to_string()
    }
}

fn statement(server: &Server, bus: &str, request: Request) -> Result<Value> {
    let id = check::required_name("statementId", request.statement_id, 64)?;
    let action = check::required("action", request.action)?;
    if action != "events:PutEvents" {
        return Err(ApiError::invalid("Provided value in parameter 'action' is not supported."));
    }
    let principal = match check::required("principal", request.principal)? {
        anyone if anyone == "*" => json!(anyone),
        account => {
            super::partners::check_account("principal", &account)?;
            json!({"AWS": format!("arn:aws:iam::{account}:root")})
        }
    };
    let resource = buses::arn(server, bus);
    let mut statement = json!({
        "Sid": id, "Effect": "Allow", "Principal": principal, "Action": action, "Resource": resource,
    });
    if let Some(Condition { r#type, key, value }) = request.condition {
        let (test, key) =
            (check::required("condition.type", r#type)?, check::required("condition.key", key)?);
        statement["Condition"] = json!({test: {key: check::required("condition.value", value)?}});
    }
    Ok(statement)
}

pub(super) fn put(server: &Server, mut request: Request) -> Result<Value> {
    let given = request.event_bus_name.take();
    let name = buses::name(server, given.as_deref());
    buses::change(server, name, |bus| {
        let text = match request.policy.take() {
            Some(_) if request.statement_id.is_some() => {
                return Err(ApiError::invalid("Give either a Policy or one statement's members."));
            }
            Some(text) => Policy::parse(Some(&text)).map(|_| text)?,
            None => {
                let statement = statement(server, name, request)?;
                let mut policy = Policy::parse(bus.policy.as_deref())?;
                policy.remove(&statement["Sid"]);
                policy.statements.push(statement);
                policy.into_text()
            }
        };
        if text.len() > MAX_POLICY_BYTES {
            let message = "Policy size would be larger than the maximum allowed.";
            return Err(ApiError::new(Code::Other("PolicyLengthExceededException"), message));
        }
        bus.policy = Some(text);
        Ok(())
    })?;
    done()
}

pub(super) fn remove(server: &Server, request: Request) -> Result<Value> {
    buses::change(server, buses::name(server, request.event_bus_name.as_deref()), |bus| {
        let mut policy = Policy::parse(bus.policy.take().as_deref())?;
        if request.remove_all_permissions == Some(true) {
            return Ok(());
        }
        if !policy.remove(&check::required("statementId", request.statement_id)?.into()) {
            return Err(ApiError::not_found("Statement with the provided id does not exist."));
        }
        bus.policy = (!policy.statements.is_empty()).then(|| policy.into_text());
        Ok(())
    })?;
    done()
}
