"""From file to file: one image or a batch. The command is a thin layer over this."""

from unspeck.files.batch import Outcome, run_batch, run_job
from unspeck.files.comparing import Comparison, compare_files
from unspeck.files.inspecting import Diagnosis, Inspection, inspect_file
from unspeck.files.planning import Job, find_images, plan_jobs
from unspeck.files.tasks import AddNoise, Clean, Selection, Task

__all__ = [
    "AddNoise",
    "Clean",
    "Comparison",
    "Diagnosis",
    "Inspection",
    "Job",
    "Outcome",
    "Selection",
    "Task",
    "compare_files",
    "find_images",
    "inspect_file",
    "plan_jobs",
    "run_batch",
    "run_job",
]
