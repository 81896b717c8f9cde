from contextlib import closing

import pytest

from scopefs.backends.s3 import S3Backend
from scopefs.testing import BackendContract


def departs(reason):
    """Stands in for a test that the server itself cannot pass."""
    return lambda self: pytest.skip(reason)


class S3Contract(BackendContract):
    @pytest.fixture
    def backend(self, url):
        with closing(S3Backend(url)) as backend:
            yield backend


class TestMoto(S3Contract):
    @pytest.fixture
    def server(self, moto_server):
        return moto_server

    test_a_racing_counter_loses_no_update = departs("moto takes no lock, so two writers can win")
    test_of_racing_creations_one_wins = test_a_racing_counter_loses_no_update
    test_of_racing_moves_onto_one_name_one_wins = test_a_racing_counter_loses_no_update
    test_a_reader_never_sees_half_a_write = departs("moto closes an object that is being read")


class TestMinIO(S3Contract):
    @pytest.fixture
    def server(self, minio_server):
        return minio_server


class TestSeaweedFS(S3Contract):
    racers, rounds = 2, 3  # Its racing writers wait in steps of a second.

    @pytest.fixture
    def server(self, seaweedfs_server):
        return seaweedfs_server

    test_a_folder_goes_with_its_last_file = departs("SeaweedFS keeps an emptied folder for a while")
