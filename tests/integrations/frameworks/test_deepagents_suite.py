"""The one standard suite for deepagents backends, which is written for sandboxes.

It sets up and checks files with shell commands, so the backend here serves a temporary folder at
its real path, and is given a way to run them.
"""

import os
import subprocess

import pytest
from deepagents.backends.protocol import ExecuteResponse, SandboxBackendProtocol
from langchain_tests.integration_tests import SandboxIntegrationTests

import scopefs
from scopefs.integrations.deepagents import ScopeBackend

RELATIVE = "The backend protocol says that a glob's paths are absolute."
PREVIEW = "500 KiB is a limit of the sandboxes' transport."
DIFFERENCES = {
    "test_glob": RELATIVE,
    "test_glob_basic_pattern": RELATIVE,
    "test_glob_hidden_files_explicitly": RELATIVE,
    "test_glob_with_character_class": RELATIVE,
    "test_glob_with_question_mark": RELATIVE,
    "test_glob_with_directories": "The backend protocol says that a glob matches no folder.",
    "test_write_existing_file_fails": "The backend protocol says that a write replaces a file.",
    "test_ls_lists_nested_directories": "A folder exists only through its files.",
    "test_read_binary_file_1_mib_returns_error": PREVIEW,
    "test_aread_binary_file_1_mib_returns_error": PREVIEW,
}
if os.geteuid() == 0:
    DIFFERENCES["test_download_error_permission_denied"] = "Root can read a file of any mode."


class WithShell(ScopeBackend, SandboxBackendProtocol):
    id = "scopefs"

    def execute(self, command, *, timeout=None):
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
        return ExecuteResponse(done.stdout + done.stderr, done.returncode)


class TestStandardSuite(SandboxIntegrationTests):
    @pytest.fixture
    def sandbox(self, tmp_path):
        self.folder = str(tmp_path)
        roomy = {"max_file_bytes": 64 << 20}
        root = scopefs.open_store().scope("acme", **roomy)
        return WithShell(root.mount(self.folder, scopefs.open_folder(tmp_path, **roomy)))

    @pytest.fixture
    def sandbox_backend(self, sandbox):
        return sandbox

    @pytest.fixture(autouse=True)
    def sandbox_test_root(self, request, sandbox):
        if reason := DIFFERENCES.get(request.node.name):
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
        return self.folder

    @property
    def sandbox_root_dir(self):
        return self.folder
