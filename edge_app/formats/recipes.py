"""How each recipe is stored in a model file: its fields in the manifest, and its members."""

from typing import Any

import numpy as np

from edge_app.core.arrays import FloatArray
from edge_app.core.default_recipe import DefaultRecipe, VerifierStage
from edge_app.core.detection.finder import FinderThresholds
from edge_app.core.eigenfaces_1991.pixel_space import WINDOW_LENGTH, PixelSpace
from edge_app.core.eigenfaces_1991.recipe import MAX_EIGENFACES, Recipe1991
from edge_app.core.embedding import gradients
from edge_app.core.embedding.descriptor import Fusion
from edge_app.core.embedding.face_space import FaceSpace
from edge_app.core.embedding.quality import QualityLimits
from edge_app.core.embedding.verifier import Allowances
from edge_app.core.look import VIEWS
from edge_app.core.matching.calibration import Calibration, ImpostorDistribution
from edge_app.core.recipe import Recipe
from edge_app.formats.manifest import flag, number, numbers, require

FINDER, PROJECTION, NETWORK, VERIFIER = "finder.tflite", "face_space.tflite", "network.tflite", "verifier.tflite"
COHORTS, EIGENFACES = "types.float16", "eigenfaces.float16"

# Format 1 does not store the numbers that were tuned to its weights. Every such model has these.
FORMAT_1_TUNING = {
    "face_logit": 2.5,
    "confident_logit": 5.5,
    "cohort_softmax_scale": 25.0,
    "cohort_weight": 1.2,
    "limits": {
        "contrast": 2.5,
        "sharpness": 0.11,
        "feature_norm": 0.5,
        "eye_mouth_ratio": 0.58,
        "covered": False,
        "confidence": True,
    },
}

_OPTIONAL_CALIBRATION = ("near_miss", "kin_similarity", "kin_mean_similarity", "shared_allowance_penalty")

Fields = dict[str, Any]
Members = dict[str, bytes]


def write_recipe(recipe: Recipe) -> tuple[Fields, Members]:
    """A recipe that format 1 can hold is written with format 1's fields alone, and so keeps its ids."""
    assert isinstance(recipe, DefaultRecipe | Recipe1991)
    fields, members = _write_default(recipe) if isinstance(recipe, DefaultRecipe) else _write_1991(recipe)
    return {"calibration": _write_calibration(recipe.first_stage_calibration), **fields}, members


def read_recipe(manifest: Fields, members: Members) -> Recipe:
    return (_read_1991 if EIGENFACES in members else _read_default)(manifest, members)


def _write_default(recipe: DefaultRecipe) -> tuple[Fields, Members]:
    space, fusion = recipe.space, recipe.fusion
    members = {FINDER: recipe.finder, PROJECTION: recipe.projection, COHORTS: fusion.cohorts.astype("<f2").tobytes()}
    if recipe.network is not None:
        members[NETWORK] = recipe.network
    fields: Fields = {
        "face_space": {
            "mean_face": space.mean_faces[0],
            "spreads": space.stds[0],
            "limit": float(space.max_distances[0]),
            "gradient_weight": fusion.gradient_weight,
            "types": fusion.cohorts.shape,
            "outside_network": recipe.custom_network,
        }
    }
    if len(space.stds) > 1:
        fields["further_views"] = {
            "mean_faces": space.mean_faces[1:].ravel(),
            "spreads": space.stds[1:].ravel(),
            "limits": space.max_distances[1:].astype(np.float32),
            "rule": space.view_rule.astype(np.float32).ravel(),
        }
    tuning = {
        "face_logit": recipe.finder_thresholds.face,
        "confident_logit": recipe.finder_thresholds.confident,
        "cohort_softmax_scale": fusion.cohort_softmax_scale,
        "cohort_weight": fusion.cohort_weight,
        "limits": _write_limits(recipe.limits),
    }
    if tuning != FORMAT_1_TUNING:
        fields["tuning"] = tuning
    if recipe.verifier:
        fields["verifier"], members[VERIFIER] = write_verifier(recipe.verifier), recipe.verifier.graph
    return fields, members


def _read_default(manifest: Fields, members: Members) -> DefaultRecipe:
    stored, tuning = manifest["face_space"], manifest.get("tuning", FORMAT_1_TUNING)
    return DefaultRecipe(
        finder=members[FINDER],
        finder_thresholds=FinderThresholds(number(tuning, "face_logit", 0), number(tuning, "confident_logit", 0)),
        projection=members[PROJECTION],
        space=_read_space(stored, manifest.get("further_views", _NO_FURTHER_VIEWS)),
        network=members.get(NETWORK),
        custom_network=flag(stored, "outside_network"),
        fusion=Fusion(
            gradient_weight=number(stored, "gradient_weight", 0),
            cohorts=_rows(members[COHORTS], stored["types"]),
            cohort_softmax_scale=number(tuning, "cohort_softmax_scale", 0, 80),
            cohort_weight=number(tuning, "cohort_weight", 0),
        ),
        limits=_read_limits(tuning["limits"]),
        first_stage_calibration=_read_calibration(manifest["calibration"]),
        verifier=read_verifier(manifest["verifier"], members[VERIFIER]) if "verifier" in manifest else None,
    )


_NO_FURTHER_VIEWS = {"mean_faces": [], "spreads": [], "limits": [], "rule": [0, 0, 0]}


def _read_space(first: Fields, further: Fields) -> FaceSpace:
    max_distances = np.array([number(first, "limit", 0), *numbers(further["limits"], "limits")])
    views = len(max_distances)
    mean_faces = numbers(first["mean_face"] + further["mean_faces"], "mean face").reshape(views, gradients.LENGTH)
    stds = numbers(first["spreads"] + further["spreads"], "spreads").reshape(views, len(first["spreads"]))
    require(views in (1, len(VIEWS)) and stds.size > 0 and bool((stds > 0).all()), "face space")
    return FaceSpace(
        mean_faces, stds, max_distances, numbers(further["rule"], "rule", 1e5).reshape(views, 2 * views + 1)
    )


def write_verifier(stage: VerifierStage) -> Fields:
    """All but its graph."""
    allowances = stage.allowances
    return {
        "calibration": _write_calibration(stage.calibration),
        "allowances": {
            "by_view": allowances.by_view.astype(np.float32).tolist(),
            "full_norm": allowances.full_norm,
            "per_norm": allowances.per_norm,
            "limit": allowances.limit,
            "dim": allowances.dim,
        },
        "limits": _write_limits(stage.limits),
    }


def read_verifier(stored: Fields, graph: bytes) -> VerifierStage:
    table = stored["allowances"]
    by_view = numbers(table["by_view"], "allowances").reshape(len(VIEWS))
    allowances = Allowances(
        by_view, number(table, "full_norm", 1e-3), *(number(table, key, 0) for key in ("per_norm", "limit", "dim"))
    )
    return VerifierStage(graph, _read_calibration(stored["calibration"]), allowances, _read_limits(stored["limits"]))


def _write_limits(limits: QualityLimits) -> Fields:
    return {
        "contrast": limits.min_contrast,
        "sharpness": limits.min_sharpness,
        "feature_norm": limits.min_feature_norm,
        "eye_mouth_ratio": limits.min_eye_mouth_ratio,
        "covered": limits.matches_covered,
        "confidence": limits.needs_confidence,
    }


def _read_limits(stored: Fields) -> QualityLimits:
    return QualityLimits(
        min_contrast=number(stored, "contrast", 0),
        min_sharpness=number(stored, "sharpness", 0),
        min_feature_norm=number(stored, "feature_norm", 0),
        min_eye_mouth_ratio=number(stored, "eye_mouth_ratio", 0),
        matches_covered=flag(stored, "covered"),
        needs_confidence=flag(stored, "confidence"),
    )


def _write_1991(recipe: Recipe1991) -> tuple[Fields, Members]:
    space = recipe.space
    stored = {
        "mean_face": space.mean_face,
        "eigenfaces": space.eigenfaces.shape,
        "limit": space.max_distance,
        "wanted": space.requested_count,
    }
    return {"face_space": stored}, {PROJECTION: recipe.graph, EIGENFACES: space.eigenfaces.astype("<f2").tobytes()}


def _read_1991(manifest: Fields, members: Members) -> Recipe1991:
    stored = manifest["face_space"]
    mean_face, eigenfaces = numbers(stored["mean_face"], "mean face"), _rows(members[EIGENFACES], stored["eigenfaces"])
    require(len(mean_face) == eigenfaces.shape[1] == WINDOW_LENGTH and type(stored["wanted"]) is int, "face space")
    require(0 < len(eigenfaces) <= stored["wanted"] <= MAX_EIGENFACES, "number of eigenfaces")
    space = PixelSpace(mean_face, eigenfaces, number(stored, "limit", 0), stored["wanted"])
    return Recipe1991(members[PROJECTION], space, _read_calibration(manifest["calibration"]))


def _write_calibration(calibration: Calibration) -> Fields:
    optional = {key: getattr(calibration, key) for key in _OPTIONAL_CALIBRATION}
    return {
        "pairs": _write_impostors(calibration.pairs),
        "classes": _write_impostors(calibration.classes),
        "slope": calibration.offset_slope,
        "lone_likeness": calibration.single_photo_similarity,
    } | {key: value for key, value in optional.items() if value}


def _read_calibration(stored: Fields) -> Calibration:
    pairs, classes = _read_impostors(stored["pairs"]), _read_impostors(stored["classes"])
    optional = {key: number(stored, key) for key in _OPTIONAL_CALIBRATION if key in stored}
    return Calibration(pairs, classes, number(stored, "slope", 0), number(stored, "lone_likeness"), **optional)


def _write_impostors(impostors: ImpostorDistribution) -> Fields:
    return {"mean": impostors.mean, "spread": impostors.std}


def _read_impostors(stored: Fields) -> ImpostorDistribution:
    return ImpostorDistribution(number(stored, "mean"), number(stored, "spread", 1e-4))


def _rows(stored: bytes, shape: list[int]) -> FloatArray:
    rows = np.frombuffer(stored, "<f2").reshape(shape).astype(np.float32)
    require(rows.ndim == 2 and bool((np.linalg.norm(rows, axis=1) <= 1.01).all()), "vectors")
    return rows
