// Starts the page, and says what is redrawn when.
import "./presses.js";
import { drawActions } from "./actions.js";
import { drawClasses } from "./classes.js";
import { drawDetail } from "./detail.js";
import { drawGrid } from "./grid.js";
import { list, loadMore, onChange } from "./list.js";
import { onOverview, overview, refreshOverview } from "./overview.js";
import { refreshTeaching } from "./teaching.js";
import { drawStanding, drawView, loadArrivals, show, view } from "./views.js";

function drawCounts() {
  drawView();
  if (!overview) return;
  drawStanding();
  if (view !== "classes") return;
  drawClasses();
  refreshTeaching();
}

for (const draw of [drawGrid, drawDetail, drawActions, drawCounts]) onChange(draw);
onOverview((storeChanged) => {
  drawCounts();
  if (storeChanged) loadArrivals();
  else loadMore(() => !list.loaded);
});
show("waiting");
refreshOverview();
