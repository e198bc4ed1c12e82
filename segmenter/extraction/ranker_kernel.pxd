# The word classes, which are derived from tags. The kernel compares them, so their order matters.
cpdef enum:
    EXCLUDED  # its tag is not one of those that the caller allows
    FUNCTION_WORD  # a candidate only if it is a user word
    TIME_OR_NUMBER  # a candidate only if it is a user word or a festival
    STANDALONE_NAME  # such a user word or festival; unlike the classes below, never in a phrase
    VERB
    ADJECTIVE
    MODIFIER  # such as 大型 and 国内
    NOUN  # this class and the next two are all nouns
    VERBAL_NOUN  # such as 分类 in 图像分类
    NAME

# The layout of a value in the IDF table.
cpdef enum:
    IDF_MASK = 0xFF  # the bits that hold the quantized IDF, or 0 if the IDF is unknown
    IDF_STEPS_PER_NAT = 10  # the quantization scale
    IS_TERM = 0x100  # the word is the name of something, such as an encyclopedia title
    IS_STOP_WORD = 0x200

cpdef enum:
    DEFAULT_IDF = 13  # the IDF of a word that the table lacks; every stored IDF is lower
