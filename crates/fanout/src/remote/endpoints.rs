//! Other addresses for AWS's services.

/// URLs to call in place of AWS's own.
#[derive(Clone, Debug, Default)]
pub struct AwsEndpoints {
    /// Each with its service as ARNs name it, or with none for all other services.
    pub urls: Vec<(Option<String>, String)>,
    /// They are emulators, so credentials are not searched for: those of the environment's variables
    /// are used, or else dummy ones.
    pub are_stand_ins: bool,
}

impl AwsEndpoints {
    /// Whether there is a URL for `service`.
    pub fn covers(&self, service: &str) -> bool {
        self.position(service).is_some()
    }

    pub(super) fn position(&self, service: &str) -> Option<usize> {
        let of = |wanted| self.urls.iter().rposition(|(service, _)| service.as_deref() == wanted);
        of(Some(service)).or_else(|| of(None))
    }
}
