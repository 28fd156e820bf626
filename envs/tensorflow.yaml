channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - h5py==3.14.0
      - jinja2==3.1.6
      - numpy==2.4.6
      - pydantic==2.14.4
      - ruamel-yaml==0.19.1
      - scipy==1.17.1
      - tensorflow==2.22.1
      - tensorflow-probability==0.25.0
      - tf-keras==2.22.0
      - umbridge==1.2.10
