"""Pipelines of the GitLab stand-in. Nothing runs in them: a test says what became of each job."""

from standins.gitlab_accounts import stamp

FINISHED = ("success", "failed", "canceled", "skipped")
STATUSES = ("created", "waiting_for_resource", "preparing", "pending", "running", *FINISHED, "manual", "scheduled")


class Job:
    """`kind` is "build", "bridge" (it starts another pipeline) or "external" (a commit status from the API)."""

    def __init__(self, pipeline, kind, name, status, stage, user):
        gitlab = pipeline.project.gitlab
        self.pipeline, self.id, self.created_at = pipeline, next(gitlab.ids), gitlab.time()
        self.kind, self.name, self.status, self.stage, self.user = kind, name, status, stage, user
        self.allow_failure, self.retried, self.failure_reason = False, False, "script_failure"
        self.trace = self.downstream = self.description = self.target_url = None

    @property
    def web_url(self):
        return f"{self.pipeline.project.web_url}/-/jobs/{self.id}"

    def common_json(self):
        created = stamp(self.created_at)
        return {
            "id": self.id,
            "name": self.name,
            "status": self.status,
            "ref": self.pipeline.ref,
            "allow_failure": self.allow_failure,
            "coverage": None,
            "created_at": created,
            "started_at": created if self.status in ("running", "success", "failed") else None,
            "finished_at": created if self.status in FINISHED else None,
        }

    def status_json(self):
        return self.common_json() | {
            "sha": self.pipeline.sha,
            "target_url": self.target_url,
            "description": self.description,
            "pipeline_id": self.pipeline.id,
            "author": self.user.json(),
        }

    def json(self):
        downstream = {"downstream_pipeline": self.downstream and self.downstream.basic_json()}
        return self.common_json() | {
            "stage": self.stage,
            "tag": False,
            "user": self.user.json(),
            "commit": {"id": self.pipeline.sha, "short_id": self.pipeline.sha[:8]},
            "pipeline": self.pipeline.basic_json(),
            "web_url": self.web_url,
            **({"failure_reason": self.failure_reason} if self.status == "failed" else {}),
            **(downstream if self.kind == "bridge" else {"artifacts": [], "tag_list": []}),
        }


class Pipeline:
    def __init__(self, project, sha, ref, source, user):
        self.project, self.sha, self.ref, self.source, self.user = project, sha, ref, source, user
        self.id, self.iid = next(project.gitlab.ids), len(project.pipelines) + 1
        self.created_at = self.updated_at = project.gitlab.time()
        self.jobs, self.yaml_errors = [], None

    def add(self, kind, name, status, stage, user=None, **attributes):
        """One with the name of an earlier job takes its place, as a retry does."""
        with self.project.gitlab.lock:
            for job in self.jobs:
                job.retried |= job.name == name
            job = Job(self, kind, name, status, stage, user or self.user)
            vars(job).update(attributes)
            self.jobs.append(job)
            self.updated_at = job.created_at
            return job

    def add_job(self, name, status, trace=None, allow_failure=False, stage="test"):
        return self.add("build", name, status, stage, trace=trace, allow_failure=allow_failure)

    def add_bridge(self, name, downstream, status=None, stage="test"):
        """Unless told otherwise it has its downstream pipeline's status, as with `strategy: depend`."""
        status = status or downstream.status
        return self.add("bridge", name, status, stage, downstream=downstream, failure_reason="unknown_failure")

    def latest(self):
        return [job for job in self.jobs if not job.retried]

    @property
    def status(self):
        if self.yaml_errors:
            return "failed"
        tolerated = ("failed", "canceled", "manual")
        found = {"success" if job.allow_failure and job.status in tolerated else job.status for job in self.latest()}
        if found in (set(), {"skipped"}, {"created"}):
            return found.pop() if found else "created"
        found -= {"skipped"}
        if found <= {"pending", "created"}:
            return "pending"
        if found & {"running", "pending", "created", "preparing"} and "manual" not in found:
            return "running"
        order = ("waiting_for_resource", "manual", "scheduled", "failed", "canceled", "success")
        return next(status for status in order if status in found)

    def basic_json(self):
        return {
            "id": self.id,
            "iid": self.iid,
            "project_id": self.project.id,
            "sha": self.sha,
            "ref": self.ref,
            "status": self.status,
            "source": self.source,
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "web_url": f"{self.project.web_url}/-/pipelines/{self.id}",
        }

    def json(self):
        return self.basic_json() | {
            "before_sha": "0" * 40,
            "tag": False,
            "yaml_errors": self.yaml_errors,
            "user": self.user.json(),
            "started_at": stamp(self.created_at),
            "finished_at": stamp(self.updated_at) if self.status in FINISHED else None,
            "duration": None,
            "coverage": None,
        }
