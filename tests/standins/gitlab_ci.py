"""The GitLab stand-in's routes for commit statuses, pipelines and jobs."""

from standins.forge_http import Refusal, Response
from standins.gitlab_accounts import DEVELOPER
from standins.gitlab_actions import start_pipeline
from standins.gitlab_pipelines import FINISHED, STATUSES
from standins.gitlab_projects import commit_of
from standins.gitlab_rest import PAGED, SORT, Required, Routes, check_length, forbidden, not_found

routes = Routes()
PIPELINE, JOB = "/projects/:id/pipelines/:pipeline_id", "/projects/:id/jobs/:job_id"
# From a state and to another, the event that GitLab's state machine refuses.
REFUSED_EVENTS = {("pending", "pending"): "enqueue", ("running", "pending"): "enqueue", ("running", "running"): "run"}


def pipeline_for_status(call, project, sha):
    """A status joins the commit's newest pipeline, or makes one that holds nothing else."""
    found = call.where(
        project.pipelines_of(sha),
        ref=lambda pipeline, ref: pipeline.ref == ref,
        pipeline_id=lambda pipeline, number: pipeline.id == number,
    )
    if "pipeline_id" in call.params and not found:
        raise not_found("Pipeline for pipeline_id, sha and ref")
    if found:
        refs = [found[-1].ref]
    elif "ref" in call.params:
        refs = [call.params["ref"]]
    else:
        refs = project.git("branch", "--format=%(refname:lstrip=2)", "--contains", sha).split()
    if not refs:
        raise not_found("References for commit")
    if not any(project.allows(call.user, action, refs[0]) for action in ("push", "merge")):
        raise forbidden()
    return found[-1] if found else project.add_pipeline(sha, refs[0], "external", call.user)


@routes.add(
    "POST",
    "/projects/:id/statuses/:sha",
    state=Required(("pending", "running", *FINISHED)),
    pipeline_id=int,
    **dict.fromkeys(["ref", "name", "context", "target_url", "description"], str),
)
def set_status(call):
    project, asked = call.project(DEVELOPER, writing=True), call.params
    name, state = asked.get("name") or asked.get("context") or "default", asked["state"]
    details = {field: asked[field] for field in ("description", "target_url") if field in asked}
    for field, text in (details | {"name": name}).items():
        check_length(field, text, 255)
    if not details.get("target_url", "http://").startswith(("http://", "https://")):
        raise Refusal(400, {"target_url": ["is blocked: Only allowed schemes are http, https"]})
    pipeline = pipeline_for_status(call, project, commit_of(project, call.path["sha"]))
    for job in pipeline.latest():
        if job.name == name and job.kind != "external":
            raise Refusal(400, {"name": ["has already been taken"]})
        if (job.kind, job.name, job.user) == ("external", name, call.user) and job.status not in FINISHED:
            if event := REFUSED_EVENTS.get((job.status, state)):
                reason = f'(Reason(s): Status cannot transition via "{event}")'
                raise Refusal(400, f"Cannot transition status via :{event} from :{job.status} {reason}")
            vars(job).update(details, status=state)
            pipeline.updated_at = call.gitlab.time()
            return job.status_json()
    return pipeline.add("external", name, state, "external", call.user, **details).status_json()


@routes.add(
    "GET",
    "/projects/:id/repository/commits/:sha/statuses",
    ref=str,
    stage=str,
    name=str,
    pipeline_id=int,
    all=bool,
    order_by=("id",),
    sort=SORT,
    **PAGED,
)
def list_statuses(call):
    """The jobs of each of the commit's pipelines are among them, with nothing to tell them from the others."""
    project = call.project(code=True)
    pipelines = project.pipelines_of(commit_of(project, call.path["sha"]))
    found = call.where(
        [job for each in pipelines for job in (each.jobs if call.params.get("all") else each.latest())],
        ref=lambda job, ref: job.pipeline.ref == ref,
        stage=lambda job, stage: job.stage == stage,
        name=lambda job, name: job.name == name,
        pipeline_id=lambda job, number: job.pipeline.id == number,
    )
    return call.page(call.ordered(found, sort="asc"), lambda job: job.status_json())


@routes.add(
    "GET",
    "/projects/:id/pipelines",
    sha=str,
    ref=str,
    source=str,
    status=STATUSES,
    order_by=("id", "status", "ref", "updated_at"),
    sort=SORT,
    **PAGED,
)
def list_pipelines(call):
    """Children are listed only when asked for by their source."""
    wants_children = call.params.get("source") == "parent_pipeline"
    found = call.where(
        [each for each in call.project(code=True).pipelines if (each.source == "parent_pipeline") == wants_children],
        sha=lambda pipeline, sha: pipeline.sha == sha,
        ref=lambda pipeline, ref: pipeline.ref == ref,
        source=lambda pipeline, source: pipeline.source == source,
        status=lambda pipeline, status: pipeline.status == status,
    )
    return call.page(call.ordered(found), lambda pipeline: pipeline.basic_json())


def open_pipeline(call):
    return call.pick(call.project(code=True).pipelines, "pipeline_id")


@routes.add("GET", PIPELINE)
def get_pipeline(call):
    return open_pipeline(call).json()


def page_of_jobs(call, kind):
    pipeline = open_pipeline(call)
    jobs = [
        job for job in (pipeline.jobs if call.params.get("include_retried") else pipeline.latest()) if job.kind == kind
    ]
    return call.page(call.ordered(call.where(jobs, scope=lambda job, statuses: job.status in statuses)))


@routes.add("GET", PIPELINE + "/jobs", scope=[STATUSES], include_retried=bool, **PAGED)
def list_jobs(call):
    return page_of_jobs(call, "build")


@routes.add("GET", PIPELINE + "/bridges", scope=[STATUSES], **PAGED)
def list_bridges(call):
    return page_of_jobs(call, "bridge")


def open_job(call):
    """A bridge or an external status has an id of the same series, but is not found here."""
    pipelines = call.project(code=True).pipelines
    return call.pick([job for each in pipelines for job in each.jobs if job.kind == "build"], "job_id")


@routes.add("GET", JOB)
def get_job(call):
    return open_job(call).json()


@routes.add("GET", JOB + "/trace")
def get_trace(call):
    return Response(200, (open_job(call).trace or "").encode(), {"Content-Type": "text/plain"})


@routes.add("POST", "/projects/:id/pipeline", ref=Required(str))
def create_pipeline(call):
    project, ref = call.project(DEVELOPER, writing=True), call.params["ref"]
    if not project.resolve(ref):
        raise Refusal(400, {"base": ["Reference not found"]})
    return start_pipeline(call, project, project.resolve(ref), ref, "api").json()


def run_again(call, job):
    call.project(DEVELOPER, writing=True)
    call.gitlab.record(call.token, "pipeline", job.web_url)
    return job.pipeline.add_job(job.name, "pending", allow_failure=job.allow_failure, stage=job.stage)


@routes.add("POST", JOB + "/(retry|play)")
def retry_job(call):
    return run_again(call, open_job(call)).json()


@routes.add("POST", PIPELINE + "/retry")
def retry_pipeline(call):
    pipeline = open_pipeline(call)
    for job in pipeline.latest():
        if job.kind == "build" and job.status in ("failed", "canceled"):
            run_again(call, job)
    return pipeline.json()
