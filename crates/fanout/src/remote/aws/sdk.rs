//! Where AWS's services are, and who calls them.

use std::time::Duration;

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sqs::config::Credentials;
use tokio::sync::OnceCell;

use crate::remote::AwsEndpoints;

/// How long a call may take, finding credentials included.
const TIMEOUT: Duration = Duration::from_secs(20);

/// The configuration that all AWS clients share, and with it their credentials.
#[derive(Debug, Default)]
pub(in crate::remote) struct Sdk {
    usual: OnceCell<SdkConfig>,
    endpoints: AwsEndpoints,
    /// One for each of `endpoints`.
    redirected: Box<[OnceCell<SdkConfig>]>,
}

impl Sdk {
    pub(in crate::remote) fn with_config(config: SdkConfig) -> Self {
        Self { usual: config.into(), ..Self::default() }
    }

    pub(in crate::remote) fn with_endpoints(endpoints: AwsEndpoints) -> Self {
        let redirected = endpoints.urls.iter().map(|_| OnceCell::new()).collect();
        Self { usual: OnceCell::new(), endpoints, redirected }
    }

    pub(in crate::remote) async fn config_for(&self, service: &str, region: &Region) -> SdkConfig {
        let place = self.endpoints.position(service);
        let load = || {
            // Given a region, the SDK does not ask the instance's metadata service for one.
            let loader = aws_config::defaults(BehaviorVersion::latest()).region(region.clone());
            let Some(place) = place else { return loader.load() };
            let loader = loader.endpoint_url(&self.endpoints.urls[place].1);
            if !self.endpoints.are_stand_ins {
                return loader.load();
            }
            let keys = EnvironmentVariableCredentialsProvider::new();
            let dummy = Credentials::new("test", "test", None, None, "");
            let chain = CredentialsProviderChain::first_try("environment", keys);
            loader.credentials_provider(chain.or_else("dummy", dummy)).load()
        };
        let cell = place.map_or(&self.usual, |place| &self.redirected[place]);
        let shared = cell.get_or_init(load).await;
        let mut timeouts = shared.timeout_config().cloned().unwrap_or(TimeoutConfig::disabled());
        if timeouts.operation_timeout().is_none() {
            timeouts = timeouts.into_builder().operation_timeout(TIMEOUT).build();
        }
        let builder = shared.to_builder().region(region.clone());
        builder.retry_config(RetryConfig::disabled()).timeout_config(timeouts).build()
    }
}
