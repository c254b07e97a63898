package io.lancetier.formats.csv;

import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.dataformat.csv.CsvFactory;
import com.fasterxml.jackson.dataformat.csv.CsvParser;
import io.lancetier.formats.value.InputText;
import java.io.IOException;
import java.io.Reader;

/** Jackson's CSV parser, which knows whether a field was in quotes but tells only a subclass. */
final class QuoteAwareParser extends CsvParser {
  private static final Factory FACTORY = new Factory();
  private static final CsvFactory TRIMMING = new Factory().enable(CsvParser.Feature.TRIM_SPACES);

  private static final class Factory extends CsvFactory {
    private static final long serialVersionUID = 1L;

    Factory() {
      super(
          CsvFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder()
                      .maxStringLength(InputText.FITTING_CHARS)
                      .build()));
    }

    @Override
    protected CsvParser _createParser(Reader text, IOContext context) {
      return new QuoteAwareParser(context, _parserFeatures, _csvParserFeatures, text);
    }
  }

  private QuoteAwareParser(IOContext context, int features, int csvFeatures, Reader text) {
    super(context, features, csvFeatures, null, text);
  }

  static QuoteAwareParser of(Reader text, boolean trim) throws IOException {
    return (QuoteAwareParser) (trim ? TRIMMING : FACTORY).createParser(text);
  }

  boolean fieldWasQuoted() {
    return _reader.isCurrentTokenQuoted();
  }
}
