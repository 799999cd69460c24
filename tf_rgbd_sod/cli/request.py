"""As predict, but the maps come from TF-Serving."""

from dataclasses import dataclass, field

from tf_rgbd_sod.cli import folder_job, startup
from tf_rgbd_sod.inference.config import Inputs
from tf_rgbd_sod.options import Options, option


@dataclass(frozen=True)
class Flags(Options):
    server: str = option("localhost:8500", "HOST:PORT for gRPC, or an http(s):// URL for REST.")
    inputs: Inputs = field(default_factory=Inputs)
    model_name: str = option("rgbd_sod", "The model's name on the server.")
    timeout: float = option(30.0, "Seconds for each photo, retries included.", at_least=0.001)
    retries: int = option(3, "Further tries while the server is unavailable.", at_least=0)
    concurrency: int = option(8, "Requests in flight.", at_least=1, at_most=256)


def run(flags: Flags) -> None:
    startup.quiet_codecs()
    data, write = folder_job.begin(flags.inputs)
    from tf_rgbd_sod import parallel
    from tf_rgbd_sod.serving import transports
    from tf_rgbd_sod.serving.client import Client

    if not transports.is_rest(flags.server):
        startup.load_tensorflow()  # gRPC's message types live there
    with Client(flags.server, flags.model_name, flags.timeout, flags.retries) as client:
        written = parallel.successes(
            lambda sample: write(sample, client.request(sample.photo, sample.depth)),
            data.samples,
            data.problems,
            workers=flags.concurrency,
        )
        folder_job.finish(written, data, flags.inputs.output)
