"""Every threshold on a similarity, stated as the error rate that it allows. A model's calibration converts them."""

# False-positive identification rate (FPIR): the share of strangers who may be given a name, in any set of held-out
# people, those photographed with the family's own camera and light included.
TARGET_FPIR = {"relaxed": 5e-3, "normal": 1e-3, "strict": 1e-4}
DEFAULT_STRICTNESS = "normal"

# False match rates (FMR): the share of pairs of different people, in varied photos, who pass a test. The lower the
# rate, the stricter the test. Among people at one camera, several times as many pass.

# Visits. Callers at one door share a camera and a light, so these are less strict than they sound.
SAME_VISIT_FMR = 1e-9  # to join two visits by the verifier's embeddings
RESUMED_VISIT_FMR = 1e-6  # the same, if the second begins where and when the first ended
SECOND_TRY_FMR = 1e-5  # a visit that is this like one that has just missed a name gets no fresh try

# Clustering unknown visits. These are the loosest with which no held-out set's clusters mixed two people.
CLUSTER_PAIR_FMR = 1e-8  # two single visits, which is all that most strangers ever make
CLUSTER_LINK_FMR = 1e-4  # the mean similarity between two clusters
CLUSTER_MEMBER_FMR = 1e-5  # each visit against the mean of the rest
SAME_VISITOR_FMR = 1e-6  # a visitor who is auto-enrolled already; a second class for them would leave both unclear

# Label cleaning. A photo joins a person through their mean face, or through a much closer match to any one photo,
# which lets profiles and night pictures in by way of those between.
LIKE_MEAN_FMR = 0.02
LIKE_ONE_FMR = 0.002
TWO_PEOPLE_FMR = 0.15  # two equal groups of photos that fail even this show two people

# Enrolment.
NEGATIVE_FMR = 0.05  # a known stranger who comes this close to a person is kept as a negative class vector
SAME_STRANGER_FMR = 1e-4  # two photos of strangers show one person
TOO_ALIKE_FMR = 1e-5  # training warns of two members who pass this
CONFUSABLE_FMR = 1e-3  # evaluation reports a photo that comes this close to another member
