"""The default method's networks, each with the noise that it trains on."""

from dataclasses import replace

from unspeck.frames import PATCH
from unspeck.training.camera_mix import CameraMix
from unspeck.training.mix import GrainShares, ImpulseShares, Mix
from unspeck.training.pages import PageMix
from unspeck.training.restorer import LIGHT, Shape
from unspeck.training.tasks import (
    CameraMetering,
    CameraRestoration,
    Detection,
    Metering,
    Restoration,
    Sifting,
    SpeckFinding,
    Task,
)

_DETECTION_MIX = Mix(
    GrainShares(none=60, white=28, shot=8, smeared=4),
    ImpulseShares(none=14, fixed=6, jittered=10, random=40, both=10, sensor=6, dark_current=14),
    sparse=0.15,
    graphics=0.1,
    sensor_science=0.85,  # a lone streak in a photograph is a wire
    blown=0.08,
    untold=0.25,
)
_FILL_MIX = Mix(
    GrainShares(none=97, white=3),
    ImpulseShares(fixed=55, jittered=10, random=26, both=2, sensor=3, dark_current=2, holes=2),
    sparse=0.03,
    science=0.02,
    sensor_science=0.8,
    blown=0.08,
)
_GRAIN_MIX = Mix(
    GrainShares(white=95, shot=3, smeared=2),
    ImpulseShares(none=91, fixed=2, random=3, sensor=2, holes=2),
    sparse=0.9,
    graphics=0.06,
    science=0.08,
    faint=0.08,
)

_IN_ORDER = (
    Detection(role="detector", mix=_DETECTION_MIX, share=10),
    Detection(
        role="detector-colour",
        mix=replace(
            _DETECTION_MIX,
            impulses=_DETECTION_MIX.impulses._replace(fixed=14, random=40),
            blown=0.12,
            untold=0,
        ),
        share=6,
        channels=3,
    ),
    Detection(
        role="detector-light",
        mix=Mix(
            GrainShares(none=62, white=30, shot=5, smeared=3),
            ImpulseShares(fixed=100),
            sparse=0.03,
            graphics=0.1,
            blown=0.2,
            strays=0.4,
        ),
        share=3,
        light=True,
    ),
    Sifting(
        role="sieve",
        mix=Mix(
            GrainShares(white=55, shot=45),
            ImpulseShares(none=17, fixed=6, jittered=1, random=6, sensor=70),
            sparse=1,
            graphics=0.02,
            science=0.3,
            sensor_science=0.7,
        ),
        share=6,
    ),
    SpeckFinding(
        role="specks",
        mix=PageMix(cut=0.14, dotted=0.08, drawn=0.1),
        share=3,
        crop=64,
        gpu_crop=64,
        batch=16,
        receptive_field=24,
    ),
    Metering(
        role="meter",
        mix=Mix(
            GrainShares(none=18, white=40, shot=30, smeared=12),
            ImpulseShares(none=64, fixed=14, jittered=3, random=8, both=4, sensor=3, dark_current=4),
            sparse=0.1,
            science=0.18,
            faint=0.3,
            compressed=0.5,
            sharpened=0.35,
            resampled=0.24,
        ),
        share=4,
        crop=PATCH,
        gpu_crop=PATCH,
        batch=32,
        alignment=4,
    ),
    CameraMetering(
        role="camera-meter",
        mix=CameraMix(grain=0.42, blobs=0.3, other_grain=0.2, science=0.08, puncta=0.25),
        share=4,
        channels=3,
        crop=2 * PATCH,
        gpu_crop=2 * PATCH,
        batch=16,
        alignment=4,
    ),
    Restoration(role="grain-grey", mix=_GRAIN_MIX, share=18, removes_grain=True),
    Restoration(
        role="sensor-grey",
        mix=Mix(
            GrainShares(white=12, shot=70, smeared=18),
            ImpulseShares(none=85, fixed=1, random=2, sensor=10, holes=2),
            sparse=0.9,
            graphics=0.03,
            science=0.5,
        ),
        share=6,
        removes_grain=True,
        told_roughly=True,
        parent="grain-grey",
    ),
    Restoration(
        role="fill-grey",
        mix=replace(
            _FILL_MIX, impulses=ImpulseShares(fixed=73, jittered=17, random=2, sensor=5, holes=3), skew=2.4
        ),
        share=8,
        removes_grain=False,
        shape=Shape((10, 4, 4)),  # which leaves time for the detector
    ),
    Restoration(
        role="star-grey",
        mix=Mix(
            GrainShares(white=40, shot=60),
            ImpulseShares(random=8, sensor=80, holes=12),
            sparse=1,
            graphics=0.02,
            science=0.6,
            sensor_science=0.88,
            sigmas=(0.4, 10),
            sifted=True,
        ),
        share=4,
        crop=48,
        gpu_crop=48,  # so that many of the tracks cross stars
        batch=24,
        removes_grain=False,
        shape=LIGHT,
        parent="fill-grey",
    ),
    Restoration(
        role="dense-grey",
        mix=replace(
            _FILL_MIX,
            impulses=ImpulseShares(fixed=92, jittered=7, holes=1),
            sparse=0,
            least_density=0.35,
            skew=0.75,
            graphics=0.05,
        ),
        share=8,
        removes_grain=False,
        receptive_field=56,  # it learns to look farther
        parent="fill-grey",
    ),
    Restoration(
        role="random-grey",
        mix=replace(
            _FILL_MIX, impulses=ImpulseShares(jittered=2, random=80, both=8, dark_current=10), graphics=0.12
        ),
        share=8,
        removes_grain=False,
        reconsiders=True,
        parent="fill-grey",
    ),
    Restoration(
        role="mixed-grey",
        mix=Mix(
            GrainShares(white=90, shot=8, smeared=2),
            ImpulseShares(fixed=48, jittered=4, random=12, both=17, sensor=1, dark_current=17, holes=1),
            sparse=0.03,
            graphics=0.18,  # stripes are the first thing to pass for impulses
            science=0.03,
        ),
        share=8,
        removes_grain=True,
        reconsiders=True,
        parent="grain-grey",
    ),
    Restoration(
        role="grain-colour",
        mix=replace(_GRAIN_MIX, sharpened=0.15),
        share=14,
        channels=3,
        removes_grain=True,
        shape=Shape((14, 8, 6), (32, 64, 128)),
        receptive_field=56,
        parent="grain-grey",
    ),
    Restoration(
        role="mixed-colour",
        mix=Mix(
            GrainShares(white=62, shot=26, smeared=12),
            ImpulseShares(
                none=32, fixed=31, jittered=3, random=16, both=8, sensor=4, dark_current=5, holes=1
            ),
            sparse=0.05,
            science=0.13,
        ),
        share=8,
        channels=3,
        removes_grain=True,
        parent="grain-colour",
    ),
    Restoration(
        role="fill-colour",
        mix=_FILL_MIX,
        share=6,
        channels=3,
        removes_grain=False,
        shape=LIGHT,  # the other channels make filling easy, and the detector needs the time
        reconsiders=True,
    ),
    CameraRestoration(
        role="camera",
        mix=CameraMix(grain=0.75, blobs=0.85, puncta=0.25),
        share=10,
        channels=3,
        parent="grain-colour",
    ),
)
TASKS: dict[str, Task] = {task.role: task for task in _IN_ORDER}
