//! A pipe in the API's words. It is kept as it was sent: Terraform takes any difference for drift.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::wire::{ApiError, Epoch, Json, Result, Tags, check, parse_arn};

/// A block of parameters, such as `SourceParameters`.
pub(super) type Block = Map<String, Value>;

/// The members of a source's block that `UpdatePipe` does not have.
const FIXED: [&str; 5] = [
    "StartingPosition",
    "StartingPositionTimestamp",
    "TopicName",
    "ConsumerGroupID",
    "AdditionalBootstrapServers",
];
/// More than any real pipe needs. What is not understood is stored too, so there must be a bound.
const MAX_BYTES: usize = 256 << 10;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Definition {
    pub(super) description: Option<String>,
    pub(super) desired_state: Option<String>,
    pub(super) source: Option<String>,
    pub(super) source_parameters: Option<Block>,
    pub(super) enrichment: Option<String>,
    pub(super) enrichment_parameters: Option<Block>,
    pub(super) target: Option<String>,
    pub(super) target_parameters: Option<Block>,
    pub(super) role_arn: Option<String>,
    pub(super) kms_key_identifier: Option<String>,
    pub(super) log_configuration: Option<Block>,
    pub(super) tags: Option<Tags>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Stored {
    pub(super) version: u32,
    pub(super) definition: Definition,
    pub(super) created: Epoch,
    pub(super) modified: Epoch,
}

impl Stored {
    pub(super) const VERSION: u32 = 1;

    pub(super) fn new(definition: Definition, now: Epoch) -> Self {
        Self { version: Self::VERSION, definition, created: now, modified: now }
    }
}

pub(super) const RUNNING: &str = "RUNNING";
pub(super) const STOPPED: &str = "STOPPED";
pub(super) const DELETED: &str = "DELETED";

impl Definition {
    pub(super) fn desired(&self) -> &str {
        self.desired_state.as_deref().unwrap_or(RUNNING)
    }

    /// The constraints of the service's model that hold for both requests.
    pub(super) fn check(&self) -> Result<()> {
        check::length("description", self.description.as_deref(), 0..=512)?;
        check::one_of("desiredState", self.desired_state.as_deref(), &[RUNNING, STOPPED])?;
        check::length("source", self.source.as_deref(), 1..=1600)?;
        check::length("enrichment", self.enrichment.as_deref(), 0..=1600)?;
        check::length("target", self.target.as_deref(), 1..=1600)?;
        check::length("roleArn", check::required("roleArn", self.role_arn.as_deref())?, 1..=1600)?;
        check::length("kmsKeyIdentifier", self.kms_key_identifier.as_deref(), 0..=2048)
    }

    /// What is left out stays, and a block of one service replaces the old one whole.
    pub(super) fn update(&mut self, mut new: Self) -> Result<()> {
        let service =
            |arn: &Option<String>| Some(parse_arn(arn.as_deref()?).ok()?.service.to_owned());
        for (old, new, parameters) in [
            (&self.target, &new.target, &mut self.target_parameters),
            (&self.enrichment, &new.enrichment, &mut self.enrichment_parameters),
        ] {
            if new.is_some() && service(old) != service(new) {
                parameters.iter_mut().for_each(|it| it.retain(|name, _| name == "InputTemplate"));
            }
        }
        for (name, block) in new.source_parameters.iter_mut().flatten() {
            let old = self.source_parameters.as_ref().and_then(|blocks| blocks.get(name));
            if let Some(block) = block.as_object_mut() {
                block.retain(|member, _| !FIXED.contains(&member.as_str()));
                block.extend(
                    FIXED.iter().filter_map(|&it| Some((it.into(), old?.get(it)?.clone()))),
                );
            }
        }
        merge(&mut self.source_parameters, new.source_parameters);
        merge(&mut self.enrichment_parameters, new.enrichment_parameters);
        merge(&mut self.target_parameters, new.target_parameters);
        for (old, new) in [
            (&mut self.description, new.description),
            (&mut self.desired_state, new.desired_state),
            (&mut self.enrichment, new.enrichment),
            (&mut self.target, new.target),
            (&mut self.role_arn, new.role_arn),
            (&mut self.kms_key_identifier, new.kms_key_identifier),
        ] {
            *old = new.or(old.take()).filter(|text| !text.is_empty());
        }
        self.log_configuration = new.log_configuration.or(self.log_configuration.take());
        match serde_json::to_vec(self).map_err(ApiError::internal)?.len() {
            ..=MAX_BYTES => Ok(()),
            _ => Err(ApiError::invalid("The pipe's parameters are larger than 256 KiB.")),
        }
    }

    /// A new pipe is an update of one that has only what cannot be changed.
    pub(super) fn create(mut request: Self) -> Result<Self> {
        check::required("target", request.target.as_deref())?;
        let mut tags = Tags::default();
        tags.add(request.tags.take().unwrap_or_default())?;
        let mut definition = Self {
            source: Some(check::required("source", request.source.take())?),
            source_parameters: request.source_parameters.clone(),
            tags: Some(tags),
            ..Self::default()
        };
        definition.update(request).map(|()| definition)
    }
}

/// An empty template, or a `FilterCriteria` with no filter, removes the old one.
fn merge(old: &mut Option<Block>, new: Option<Block>) {
    let mut all = old.take().unwrap_or_default();
    if let Json(Value::Object(new)) = Json::without_nulls(new.into()) {
        all.extend(new);
    }
    all.retain(|name, value| match name.as_str() {
        "InputTemplate" => value != "",
        "FilterCriteria" if value.is_object() => {
            !value["Filters"].is_null() && value["Filters"] != Value::Array(Vec::new())
        }
        _ => !value.is_null(),
    });
    *old = Some(all).filter(|all| !all.is_empty());
}
