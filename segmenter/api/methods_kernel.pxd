from segmenter.decode.pipeline_kernel cimport SegmentationPipeline

cdef class SegmenterBase:
    cdef public object engine
    cdef public SegmentationPipeline _pipeline
    cdef tuple _cached_writer

    cdef SegmentationPipeline _get_pipeline(self)
