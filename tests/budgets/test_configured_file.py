import pytest

from tailspan_budgets.revisions.configured_file import ConfiguredFile
from tailspan_budgets.revisions.history import BudgetHistory
from tailspan_core.access import LOCAL_USER
from tailspan_core.budget_files import dump_budget
from tailspan_core.errors import InputError
from tailspan_core.records.budgets import Change
from tests.support.budgets import BUDGET_YAML, FakeClock, budget


def with_total(total):
    return budget(("1000ms", total))


class Site:
    def __init__(self, store, path):
        self.store, self.path, self.history = store, path, BudgetHistory(store, FakeClock())
        path.write_text(BUDGET_YAML)

    def start(self):
        return ConfiguredFile(self.path, self.history, self.store, FakeClock())

    def write(self, total, revision=None):
        draft = self.path.with_suffix(".new")
        draft.write_text(dump_budget(with_total(total), revision))
        draft.replace(self.path)

    def edit(self, total):
        self.history.save(
            with_total(total), self.history.current().revision, LOCAL_USER, Change(reason="Edit")
        )

    @property
    def state(self):
        current = self.history.current()
        return current.revision, current.interactions[0].target_ms("total")


@pytest.fixture
def site(store, tmp_path):
    return Site(store, tmp_path / "budgets.yaml")


def test_the_file_is_applied_once_and_again_when_it_changes(site):
    site.start()
    site.path.write_text(f"# Only a comment is new.\n{BUDGET_YAML}")
    running = site.start()
    assert site.state == (1, 1000)
    site.write("2s")
    running.check()
    assert site.state == (2, 2000)
    site.write("3s")
    site.start()
    assert site.state == (3, 3000)
    assert {(r.author, r.source) for r in site.history.revisions(9)} == {("budgets.yaml", "file")}


def test_a_restart_keeps_an_edit_without_a_warning(site):
    site.start()
    site.edit("5s")
    assert (site.start().warning, site.state) == (None, (2, 5000))


def test_a_changed_file_warns_instead_of_replacing_an_edit_until_the_two_agree(site):
    site.start()
    site.edit("5s")
    site.write("2s")
    running = site.start()
    assert site.state == (2, 5000)
    assert "was not applied" in running.warning

    site.edit("2s")
    running.check()
    assert running.warning is None
    site.write("3s")
    running.check()
    assert site.state == (4, 3000)


def test_a_file_exported_after_the_edit_is_applied(site):
    running = site.start()
    site.edit("5s")
    site.write("6s", revision=2)
    running.check()
    assert (running.warning, site.state) == (None, (3, 6000))


def test_a_first_load_does_not_replace_budgets_made_through_the_api(site):
    site.edit("5s")
    assert "was not applied" in site.start().warning
    assert site.state == (1, 5000)


def test_replicas_with_different_files_do_not_take_turns(site, tmp_path):
    old = site.start()
    newer = Site(site.store, tmp_path / "newer.yaml")
    newer.write("2s")
    for replica in [newer.start(), old] * 2:
        replica.check()
    assert site.state == (2, 2000)


def test_a_bad_file_stops_start_up_but_only_warns_a_running_service(site):
    running = site.start()
    site.path.write_text(BUDGET_YAML.replace("total:", "totall:"))
    running.check()
    assert "line 5" in running.warning
    assert site.state == (1, 1000)
    with pytest.raises(InputError, match="line 5"):
        site.start()
    site.path.write_text(BUDGET_YAML)
    running.check()
    assert running.warning is None
