"""Model training: counting, CRF refinement, fine-tuning, Baum-Welch and word discovery."""
