"""OpenTofu with the AWS provider, offline."""

import subprocess
from pathlib import Path

from harness.system import TOOLS, environment

PROVIDER = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  max_retries                 = 1
  endpoints {
    events    = "URL"
    scheduler = "URL"
    pipes     = "URL"
  }
}
"""


class Tofu:
    """One configuration in `folder`, whose provider calls the server at `url`."""

    def __init__(self, folder: Path, url: str) -> None:
        self.folder = folder / "tofu"
        self.folder.mkdir()
        (self.folder / "provider.tf").write_text(PROVIDER.replace("URL", url))
        self.run("init", f"-plugin-dir={TOOLS / 'conda/plugins'}")

    def run(self, command: str, *flags: str) -> None:
        done = subprocess.run(
            [TOOLS / "conda/bin/tofu", command, "-no-color", "-input=false", *flags],
            cwd=self.folder,
            env=environment(CHECKPOINT_DISABLE="1"),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def apply(self, resources: str) -> None:
        """Applies, and asserts that the next plan is empty."""
        (self.folder / "main.tf").write_text(resources)
        self.run("apply", "-auto-approve")
        self.run("plan", "-detailed-exitcode")

    def destroy(self) -> None:
        self.run("destroy", "-auto-approve")
