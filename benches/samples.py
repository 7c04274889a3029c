"""Real event payloads, which the `aws`, `github` and `envelope_only` workloads vary.

They are the work of the authors of two packages, both under the MIT licence: the test
fixtures of the crate `aws_lambda_events`, and the npm package `@octokit/webhooks-examples`.
"""

import gzip
import json
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Json = Any

CACHE = Path(__file__).resolve().parent.parent / "target" / "samples"
CRATE, CRATE_VERSION = "aws_lambda_events", "1.2.2"
NPM_PACKAGE = "@octokit/webhooks-examples@7.6.1"

# In the order of the samples. Every seeded choice depends on this order.
AWS_FIXTURES = [
    "autoscaling-event-launch-successful",
    "autoscaling-event-launch-unsuccessful",
    "autoscaling-event-lifecycle-action",
    "autoscaling-event-terminate-action",
    "autoscaling-event-terminate-successful",
    "autoscaling-event-terminate-unsuccessful",
    "cloudwatch-cloudtrail-assumed-role",
    "cloudwatch-cloudtrail-unknown-federate",
    "cloudwatch-cloudtrail-unknown-user-auth",
    "codebuild-phase-change",
    "codebuild-state-change",
    "codedeploy-deployment-event",
    "codedeploy-instance-event",
    "codepipeline-action-execution-stage-change-event",
    "codepipeline-execution-stage-change-event",
    "codepipeline-execution-state-change-event",
    "controltower-create-managed-account",
    "controltower-enable-guardrail",
    "controltower-setup-landing-zone",
    "dynamodb-event",
    "ecr-image-scan-event-with-missing-severities",
    "ecr-image-scan-event",
    "eventbridge-event-obj",
    "s3-event",
    "ses-event",
]
# The detail-type for a fixture that has no envelope, by the first word of its name.
DETAIL_TYPES = {
    "cloudwatch": "AWS API Call via CloudTrail",
    "controltower": "AWS Service Event via CloudTrail",
    "dynamodb": "Stream Record",
    "s3": "Object Created",
    "ses": "Email Received",
}


@dataclass(frozen=True)
class Samples:
    """Reads the samples from `folder`, or with no folder, from the packages."""

    folder: Path | None

    def aws(self) -> list[Json]:
        """Events cut down to `source`, `detail-type`, `resources` and `detail`."""
        if self.folder:
            return parse_lines((self.folder / "samples-aws.jsonl").read_bytes())
        fixtures = fetch_crate() / "src" / "fixtures"
        return [
            event
            for name in AWS_FIXTURES
            for event in as_events(
                name, json.loads((fixtures / f"example-{name}.json").read_bytes())
            )
        ]

    def github(self) -> list[Json]:
        """Webhooks, each a `type` and a `payload`."""
        if self.folder:
            packed = (self.folder / "samples-github.jsonl.gz").read_bytes()
            return parse_lines(gzip.decompress(packed))
        with tarfile.open(fetch_npm_package()) as package:
            index = package.extractfile("package/api.github.com/index.json")
            assert index, "the index is a regular file"
            hooks = json.load(index)
        return [{"type": hook["name"], "payload": p} for hook in hooks for p in hook["examples"]]


def parse_lines(text: bytes) -> list[Json]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def as_events(name: str, fixture: Json) -> list[Json]:
    """The events of one fixture: a bus event, a CloudTrail record, or a batch of records."""
    if "detail" in fixture:
        return [{key: fixture[key] for key in ("source", "detail-type", "resources", "detail")}]
    return [
        {
            # An event source is spelt "sso.amazonaws.com" or "aws:s3".
            "source": "aws." + record["eventSource"].removeprefix("aws:").split(".")[0],
            "detail-type": DETAIL_TYPES[name.split("-")[0]],
            "resources": [],
            "detail": record.get("ses", record),
        }
        for record in fixture.get("Records", [fixture])
    ]


def fetch_crate() -> Path:
    """The crate's source folder. Cargo names it only for a dependency, hence the manifest."""
    manifest = CACHE / "Cargo.toml"
    CACHE.mkdir(parents=True, exist_ok=True)
    manifest.write_text(
        'package = { name = "samples", edition = "2024" }\n'
        'lib = { path = "unused.rs" }\n'
        f'dependencies.{CRATE} = {{ version = "={CRATE_VERSION}", default-features = false }}\n'
        "[workspace]\n"
    )
    metadata = run_for_json(
        "cargo",
        "metadata",
        "--quiet",
        "--format-version=1",
        f"--manifest-path={manifest}",
    )
    crate = next(package for package in metadata["packages"] if package["name"] == CRATE)
    return Path(crate["manifest_path"]).parent


def fetch_npm_package() -> Path:
    """The package's tarball. It appears in the cache only when it is whole."""
    tarball = CACHE / f"{NPM_PACKAGE.rpartition('/')[2]}.tgz"
    if not tarball.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as folder:
            [packed] = run_for_json(
                "npm", "pack", NPM_PACKAGE, "--json", f"--pack-destination={folder}"
            )
            Path(folder, packed["filename"]).replace(tarball)
    return tarball


def run_for_json(*command: str) -> Json:
    return json.loads(subprocess.check_output(command))
