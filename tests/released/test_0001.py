"""What the first release stored opens whole, and its runs go on."""

from automations.models import Role, Run
from automations.runs import control
from tests.building import statuses
from tests.harness import Flows, drain
from tests.released.loading import upgrade_from


def test_runs_of_the_first_release_go_on(transactional_db, django_user_model):
    upgrade_from("0001_initial", lacking=["send_signal", "receive_signal"])
    flows = Flows(django_user_model.objects.get())
    ids = dict(Run.objects.values_list("flow__name", "id"))
    control.retry(flows.user, ids["Failed"], control.Retry())
    drain()
    runs = {name: flows.record(run_id) for name, run_id in ids.items()}
    assert runs["Waiting"]["output"]["results"] == [{"n": 1}, {"n": 2}]
    assert runs["Pending"]["output"] == {"n": 7}
    assert runs["Done"]["trigger"] == {"text": "a\0é", "n": 2**70}
    assert (statuses(runs["Failed"], "a"), statuses(runs["Failed"], "stop")) == (["succeeded"], ["failed"] * 2)
    assert [role.name for role in Role.objects.filter(permissions__codename="send_signal")] == ["admin"] * 2
