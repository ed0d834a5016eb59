// Ranks documents with Lucene's BM25, after reading a file of synonyms with the factory that Solr uses, at its defaults.
// Arguments: standard|english SYNONYMS DOCUMENTS QUERIES. The last two have a text on each line.
// Prints a line for each query, with the line number and the score of each of its best 100 documents.
import java.nio.file.*;
import org.apache.lucene.analysis.*;
import org.apache.lucene.analysis.en.*;
import org.apache.lucene.analysis.standard.*;
import org.apache.lucene.analysis.synonym.*;
import org.apache.lucene.analysis.util.FilesystemResourceLoader;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.search.*;
import org.apache.lucene.store.ByteBuffersDirectory;
import org.apache.lucene.util.QueryBuilder;

public class Search {
    static Analyzer analyzer(boolean english, SynonymGraphFilterFactory synonyms) {
        return new Analyzer() {
            protected TokenStreamComponents createComponents(String field) {
                var words = new StandardTokenizer();
                TokenStream stream = new LowerCaseFilter(words);
                if (synonyms != null) stream = synonyms.create(stream);
                if (english) {
                    stream = new StopFilter(new EnglishPossessiveFilter(stream), EnglishAnalyzer.ENGLISH_STOP_WORDS_SET);
                    stream = new org.apache.lucene.analysis.miscellaneous.RemoveDuplicatesTokenFilter(new PorterStemFilter(stream));
                }
                return new TokenStreamComponents(words, stream);
            }
        };
    }

    public static void main(String[] arguments) throws Exception {
        boolean english = arguments[0].equals("english");
        var file = Path.of(arguments[1]);
        var synonyms = new SynonymGraphFilterFactory(new java.util.HashMap<>(java.util.Map.of("synonyms", file.getFileName().toString())));
        synonyms.inform(new FilesystemResourceLoader(file.getParent(), Search.class.getClassLoader()));
        var directory = new ByteBuffersDirectory();
        try (var writer = new IndexWriter(directory, new IndexWriterConfig(analyzer(english, null)).setMergePolicy(new LogDocMergePolicy()))) {
            for (var text : Files.readAllLines(Path.of(arguments[2]))) {
                writer.addDocument(java.util.List.of(new TextField("text", text, Field.Store.NO)));
            }
        }
        var searcher = new IndexSearcher(DirectoryReader.open(directory));
        var builder = new QueryBuilder(analyzer(english, synonyms));
        for (var text : Files.readAllLines(Path.of(arguments[3]))) {
            var query = builder.createBooleanQuery("text", text);
            for (var hit : searcher.search(query == null ? new MatchNoDocsQuery() : query, 100).scoreDocs) {
                System.out.print(hit.doc + ":" + hit.score + " ");
            }
            System.out.println();
        }
    }
}
