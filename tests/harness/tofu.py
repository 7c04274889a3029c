"""OpenTofu with the AWS provider, offline."""

import subprocess
from pathlib import Path

from harness.manual import USUAL_PORT, blocks
from harness.system import TOOLS, environment

REQUIREMENTS = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
"""


class Tofu:
    """One configuration in `folder`, with the manual's provider, for the server at `url`."""

    def __init__(self, folder: Path, url: str) -> None:
        self.folder = folder / "tofu"
        self.folder.mkdir()
        [provider] = blocks("hcl").values()
        provider = provider.replace(f"http://127.0.0.1:{USUAL_PORT}", url)
        (self.folder / "provider.tf").write_text(REQUIREMENTS + provider)
        self.run("init", f"-plugin-dir={TOOLS / 'conda/plugins'}")

    def run(self, command: str, *flags: str) -> None:
        done = subprocess.run(
            [TOOLS / "conda/bin/tofu", command, "-no-color", "-input=false", *flags],
            cwd=self.folder,
            env=environment(CHECKPOINT_DISABLE="1", AWS_MAX_ATTEMPTS="2"),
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
