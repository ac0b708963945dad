"""`dhn-train reproduce`."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from dhn_edge.errors import InputError
from dhn_edge.files import superseding
from dhn_edge.imaging.images import read_image
from dhn_edge.model_format.spec import Regime
from dhn_edge.operators.paper import Configuration


def reproduce(
    data: Annotated[
        Path | None, typer.Argument(help="GTSRB with its test set. Without it, nothing is trained.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for runs, tables and figures.")] = Path(
        "reproduction"
    ),
    table: Annotated[list[int] | None, typer.Option(help="1, 2, 4 or 5. Repeat it for several. Default: all.")] = None,
    configuration: Annotated[list[str] | None, typer.Option(help="Only these rows, such as rgConf+LBP.")] = None,
    regime: Annotated[list[str] | None, typer.Option(help="Only these: supervised, generative or joint.")] = None,
    shots: Annotated[list[int] | None, typer.Option(help="Only these: 5, 10, 50 or 100.")] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each cell.")] = 5,
    epochs: Annotated[int, typer.Option(min=1, help="Of a run on all the data.")] = 50,
    updates: Annotated[int, typer.Option(min=1, help="Of a few-shot run.")] = 15_000,
    vae_size: Annotated[int, typer.Option(help="The VAE's crop size, a multiple of 32.")] = 128,
    vae_width: Annotated[float, typer.Option(min=0, help="Scales the VAE's channels.")] = 1.0,
    picture: Annotated[Path | None, typer.Option(help="A sign for figure 2. Default: a drawn one.")] = None,
) -> None:
    """Run the paper's experiments, and write our tables and figures beside its own. The defaults are its protocol."""
    configurations, regimes = _known(configuration, Configuration), _known(regime, Regime)

    from dhn_training.data.layouts import read_signs
    from dhn_training.paper import figures
    from dhn_training.paper import reproduce as runs
    from dhn_training.paper.published import TABLES
    from dhn_training.paper.results import best_funded, read_results
    from dhn_training.paper.tables import tables_text
    from dhn_training.paper.training import PaperData

    cells = runs.choose_cells(table or [], configurations, regimes, shots or [])
    example = read_image(picture) if picture else figures.drawn_example()
    paper_data = data and PaperData(read_signs(data), read_signs(data, test=True))
    output.mkdir(parents=True, exist_ok=True)
    if paper_data:
        runs.reproduce(cells, runs.Budget(seeds, epochs, updates, vae_size, vae_width), paper_data, output)

    results = best_funded(read_results(output))
    with superseding(output / "tables.md") as scratch:
        scratch.write_text(f"# Our runs beside the paper's\n\n{tables_text(results, TABLES)}\n", encoding="utf-8")
    drawn = figures.operator_figure(example), figures.mask_figure(), figures.few_shot_figure(results)
    for number, figure in enumerate(drawn, 2):
        with superseding(output / f"figure{number}.png") as scratch:
            figure.savefig(scratch, dpi=80)
    print(tables_text(results, tuple(table or TABLES)))


def _known(names: list[str] | None, kind: Any) -> list[Any]:
    if strange := [name for name in names or [] if name not in get_args(kind)]:
        raise InputError(f"the paper has no {strange[0]!r}; choose from {', '.join(get_args(kind))}")
    return names or []
