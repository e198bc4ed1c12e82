import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline


def test_sklearn_pipeline_survives_cloning_workers_and_joblib(bundled, tmp_path):
    texts = ["程序员在写软件", "工程师在修电脑", "公园里的花开了", "孩子在公园里玩"]
    tfidf = TfidfVectorizer(tokenizer=bundled, token_pattern=None, lowercase=False)
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]}
    search = GridSearchCV(make_pipeline(tfidf, LogisticRegression()), grid, cv=2, n_jobs=2)
    joblib.dump(search.fit(texts, ["work", "work", "park", "park"]), tmp_path / "stored")
    assert joblib.load(tmp_path / "stored").predict(["公园的花"]) == ["park"]
