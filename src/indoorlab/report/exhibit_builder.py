"""Building and saving of an exhibit."""

from dataclasses import replace

from indoorlab.papers.paper import Exhibit, ExhibitContent, Nothing, Table
from indoorlab.papers.registry import PaperEntry
from indoorlab.papers.run import Run
from indoorlab.report.exhibit_store import ExhibitLayout, ExhibitStore, ImageInfo
from indoorlab.report.figures import SavedImage, save_figure, set_style
from indoorlab.report.tables.writer import save_table


def build_exhibit(
    exhibit: Exhibit, entry: PaperEntry, run: Run, store: ExhibitStore, notebook: str = ""
) -> ExhibitLayout:
    """Build `exhibit` of the paper `entry` from `run`, save it in `store` and return its layout.

    The exhibit's previous files are deleted first, so an empty exhibit leaves no stale output.
    `notebook` is the name of the notebook that the exhibit links to.
    """
    store.delete_exhibit(exhibit)
    set_style()
    with entry.wrap_errors():
        exhibit_content = exhibit.build_content(run)
        if isinstance(exhibit_content, Nothing):
            layout = ExhibitLayout(empty_reason=exhibit_content.why)
        elif isinstance(exhibit, Table):
            # The LaTeX table may be included in another paper, so "Table 4" must name its source.
            title_prefix = f"{entry.paper.title}, " if entry.paper.source else ""
            layout = save_table(
                store, replace(exhibit, title=title_prefix + exhibit.title), exhibit_content
            )
        else:
            layout = _save_figure(store, exhibit, exhibit_content)
    layout = replace(layout, notebook=notebook)
    store.write_layout(exhibit, layout)
    return layout


def _save_figure(
    store: ExhibitStore, exhibit: Exhibit, exhibit_content: ExhibitContent
) -> ExhibitLayout:
    def to_image_info(saved_image: SavedImage) -> ImageInfo:
        relative_path = saved_image.path.relative_to(store.directory).as_posix()
        return ImageInfo(relative_path, saved_image.width, saved_image.height)

    saved_figure = save_figure(exhibit_content.content, store.directory / "figures", exhibit.key)
    narrow_image = to_image_info(saved_figure.narrow) if saved_figure.narrow else None
    return ExhibitLayout(
        notes=[*exhibit_content.notes, *saved_figure.notes],
        wide=to_image_info(saved_figure.wide),
        narrow=narrow_image,
    )
