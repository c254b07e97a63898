package io.lancetier.benchmark;

import io.lancetier.benchmark.Soak.Run;
import java.awt.BasicStroke;
import java.awt.Color;
import java.awt.Font;
import java.awt.Rectangle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.axis.NumberAxis;
import org.jfree.chart.plot.XYPlot;
import org.jfree.chart.renderer.xy.XYLineAndShapeRenderer;
import org.jfree.data.xy.XYSeries;
import org.jfree.data.xy.XYSeriesCollection;
import org.jfree.svg.SVGGraphics2D;

/** Draws a small plot by day for each figure of each table. */
final class SoakPlot {
  private static final int COLUMNS = 4;
  private static final int WIDTH = 250;
  private static final int HEIGHT = 160;
  private static final int HEADING = 36;
  private static final Font FONT = new Font(Font.SANS_SERIF, Font.PLAIN, 11);
  private static final Font BOLD = new Font(Font.SANS_SERIF, Font.BOLD, 13);

  private record Panel(String figure, String title) {}

  private static final List<Panel> PANELS =
      List.of(
          new Panel("written_per_changed_byte", "Bytes written for each byte changed"),
          new Panel("index_written_mb", "Index MB written"),
          new Panel("stored_per_live_byte", "Bytes stored over live bytes"),
          new Panel("ms_per_1000_changed_rows", "ms for 1,000 changed rows"),
          new Panel("files", "Files"),
          new Panel("versions", "Versions"),
          new Panel("commit_ms", "Commit, ms"),
          new Panel("rss_mb", "RSS, MiB"),
          new Panel("vector_ms", "Vector search, ms"),
          new Panel("recall", "Recall at 10"),
          new Panel("text_ms", "Text search, ms"),
          new Panel("key_ms", "Key lookup, ms"),
          new Panel("last_hour_ms", "Query of the last hour, ms"));

  private SoakPlot() {}

  static void write(Path file, Map<Run, Map<String, List<Double>>> days) throws IOException {
    Map<String, List<JFreeChart>> charts = new LinkedHashMap<>();
    for (String table : Soak.TABLES) {
      for (Panel panel : PANELS) {
        List<Run> runs =
            days.keySet().stream()
                .filter(
                    run -> run.table().equals(table) && days.get(run).containsKey(panel.figure()))
                .toList();
        if (!runs.isEmpty()) {
          charts.computeIfAbsent(table, key -> new ArrayList<>()).add(chart(panel, runs, days));
        }
      }
    }
    SVGGraphics2D svg =
        new SVGGraphics2D(
            COLUMNS * WIDTH, charts.values().stream().mapToInt(SoakPlot::height).sum());
    svg.setGeomDoubleConverter(value -> Double.toString(Math.round(value * 10) / 10.0));
    svg.setPaint(Color.WHITE);
    svg.fillRect(0, 0, (int) svg.getWidth(), (int) svg.getHeight());
    int top = 0;
    for (Map.Entry<String, List<JFreeChart>> table : charts.entrySet()) {
      heading(svg, table.getKey(), top + HEADING * 2 / 3);
      for (int i = 0; i < table.getValue().size(); i++) {
        table
            .getValue()
            .get(i)
            .draw(
                svg,
                new Rectangle(
                    i % COLUMNS * WIDTH, top + HEADING + i / COLUMNS * HEIGHT, WIDTH, HEIGHT));
      }
      top += height(table.getValue());
    }
    Files.writeString(file, svg.getSVGElement() + "\n");
  }

  private static int height(List<JFreeChart> charts) {
    return HEADING + (charts.size() + COLUMNS - 1) / COLUMNS * HEIGHT;
  }

  private static void heading(SVGGraphics2D svg, String table, int y) {
    svg.setPaint(Color.BLACK);
    svg.setFont(BOLD);
    svg.drawString("The " + table + " table, by day", 10, y);
    svg.setFont(FONT);
    int x = WIDTH;
    for (Run run : Soak.select("soak/" + table)) {
      svg.setPaint(color(run));
      svg.setStroke(stroke(run));
      svg.drawLine(x, y - 4, x + 24, y - 4);
      svg.setPaint(Color.BLACK);
      svg.drawString(
          (run.keeper().equals("ours") ? "Lance Tier" : "LanceDB")
              + (run.scale() == 1 ? ", usual size" : ", ten times"),
          x + 30,
          y);
      x += 180;
    }
  }

  private static JFreeChart chart(
      Panel panel, List<Run> runs, Map<Run, Map<String, List<Double>>> days) {
    XYSeriesCollection lines = new XYSeriesCollection();
    XYLineAndShapeRenderer renderer = new XYLineAndShapeRenderer(true, false);
    renderer.setDrawSeriesLineAsPath(true);
    for (Run run : runs) {
      List<Double> values = days.get(run).get(panel.figure());
      XYSeries line = new XYSeries(run.name());
      for (int day = 1; day <= values.size(); day++) {
        line.add(day, values.get(day - 1));
      }
      renderer.setSeriesPaint(lines.getSeriesCount(), color(run));
      renderer.setSeriesStroke(lines.getSeriesCount(), stroke(run));
      lines.addSeries(line);
    }
    NumberAxis x = new NumberAxis();
    x.setStandardTickUnits(NumberAxis.createIntegerTickUnits());
    NumberAxis y = new NumberAxis();
    x.setTickLabelFont(FONT);
    y.setTickLabelFont(FONT);
    XYPlot plot = new XYPlot(lines, x, y, renderer);
    plot.setDomainGridlinesVisible(false);
    plot.setRangeGridlineStroke(new BasicStroke(1));
    plot.setRangeGridlinePaint(new Color(0xe4e7eb));
    plot.setOutlineVisible(false);
    JFreeChart chart = new JFreeChart(panel.title(), FONT.deriveFont(12f), plot, false);
    chart.setBackgroundPaint(Color.WHITE);
    return chart;
  }

  private static Color color(Run run) {
    return new Color(run.keeper().equals("ours") ? 0x1f6feb : 0xd9822b);
  }

  private static BasicStroke stroke(Run run) {
    float[] dashes = run.scale() == 1 ? null : new float[] {5, 3};
    return new BasicStroke(1.5f, BasicStroke.CAP_BUTT, BasicStroke.JOIN_ROUND, 1, dashes, 0);
  }
}
