//! The ARNs of the AWS resources that can be targets.

use shiwake_config::ArnParts;

/// A kind of AWS resource that can be a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// A function.
    Lambda,
    /// A queue.
    Sqs,
    /// A topic.
    Sns,
    /// A state machine.
    StepFunctions,
    /// A data stream.
    Kinesis,
    /// A delivery stream.
    Firehose,
    /// A log group.
    Logs,
    /// An EventBridge bus.
    Bus,
}

/// Each service's name in an ARN, and what comes before the name of its resource.
const SERVICES: [(&str, &str, Service); 8] = [
    ("lambda", "function:", Service::Lambda),
    ("sqs", "", Service::Sqs),
    ("sns", "", Service::Sns),
    ("states", "stateMachine:", Service::StepFunctions),
    ("kinesis", "stream/", Service::Kinesis),
    ("firehose", "deliverystream/", Service::Firehose),
    ("logs", "log-group:", Service::Logs),
    ("events", "event-bus/", Service::Bus),
];

/// The services that can be targets, as ARNs name them.
pub fn aws_services() -> impl Iterator<Item = &'static str> {
    SERVICES.into_iter().map(|(name, ..)| name)
}

#[cfg(feature = "aws")]
impl Service {
    pub(super) fn name(self) -> &'static str {
        SERVICES.iter().find(|(.., service)| *service == self).map_or("", |(name, ..)| name)
    }
}

/// A checked ARN, in its parts.
#[derive(Clone, Copy, Debug)]
pub struct Arn<'a> {
    /// All of it.
    pub text: &'a str,
    partition: &'a str,
    /// What kind of resource it names.
    pub service: Service,
    /// The resource's region.
    pub region: &'a str,
    account: &'a str,
    /// The resource's name.
    pub name: &'a str,
}

impl<'a> Arn<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let ArnParts { partition, service, region, account, resource } =
            ArnParts::of(text).ok_or("expected arn:PARTITION:SERVICE:REGION:ACCOUNT:RESOURCE")?;
        if service == "events" && resource.starts_with("api-destination/") {
            return Err("give an API destination as its URL, with an http.connection".into());
        }
        let Some(&(id, prefix, service)) = SERVICES.iter().find(|(id, ..)| *id == service) else {
            let known = SERVICES.map(|(id, ..)| id).join(", ");
            return Err(format!("the service {service:?} cannot be a target; these can: {known}"));
        };
        let mut name = resource.strip_prefix(prefix).unwrap_or_default();
        if service == Service::Logs {
            // AWS's own replies end a group's ARN so.
            name = name.strip_suffix(":*").unwrap_or(name);
        }
        // The region becomes part of a host's name.
        let is_label = |text: &str| {
            !text.is_empty()
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        let takes_qualifier = matches!(service, Service::Lambda | Service::StepFunctions);
        let is_name = !name.is_empty()
            && !name.contains(char::is_whitespace)
            && (takes_qualifier || !name.contains(':'));
        if !(is_label(partition) && is_label(region) && is_account && is_name) {
            return Err(format!(
                "expected arn:aws:{id}:REGION:ACCOUNT:{prefix}NAME, with 12 digits for the account"
            ));
        }
        Ok(Self { text, partition, service, region, account, name })
    }

    /// The URL of an SQS queue. Asking for it would need a second permission. It only names the
    /// queue: a call goes to the client's endpoint.
    pub fn queue_url(&self) -> String {
        let domain = if self.partition == "aws-cn" { "amazonaws.com.cn" } else { "amazonaws.com" };
        format!("https://sqs.{}.{domain}/{}/{}", self.region, self.account, self.name)
    }

    /// Whether it is a FIFO queue or topic.
    pub fn is_fifo(&self) -> bool {
        matches!(self.service, Service::Sqs | Service::Sns) && self.name.ends_with(".fifo")
    }
}
