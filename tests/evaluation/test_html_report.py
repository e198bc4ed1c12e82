import segmenter
from segmenter.evaluation.explanation import Explanation
from segmenter.evaluation.html_report import ErrorCollector, render_trellis_page
from segmenter.evaluation.metrics import align_sentences


def test_error_collector_records_differing_spans():
    gold = ["结婚 的 和 尚未 结婚 的", "", "电视台 很 好"]
    predicted = ["结婚 的 和尚 未 结婚 的", "电视 台 很好"]
    collector = ErrorCollector()
    list(collector.record_pairs(align_sentences(gold, predicted)))
    assert list(collector.error_counts) == [
        (("和", "尚未"), ("和尚", "未")),
        (("电视台",), ("电视", "台")),
        (("很", "好"), ("很好",)),
    ]


def test_trellis_page_escapes_html(sentences):
    first_order = segmenter.Segmenter(segmenter.train(sentences, order=1))
    page = render_trellis_page(
        Explanation.from_text("<b>http://a.com/?x=1&lt=2", first_order.engine, 1)
    )
    assert "<b>" not in page
    assert "read as &lt;" in page
    assert "read as <" not in page
    assert '<th lang="zh">&lt;</th>' in page
